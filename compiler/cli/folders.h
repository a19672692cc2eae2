// Where rwc's own files are: in the sources if the program is in its build folder, and else in its
// installation, which may have been moved. The caller frees each path.
#pragma once

char *find_program_folder(void);
char *find_stock_folder(void);

// The one that holds `prelude/`.
char *find_data_folder(void);
