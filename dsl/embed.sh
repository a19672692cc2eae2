#!/bin/sh
# Prints the C that defines prelude_files (prelude.h) from the files named.
set -eu
echo '#include "dsl/prelude.h"'
echo 'const embedded_file prelude_files[] = {'
for file; do
    printf '{"prelude/%s", ""\n' "${file##*/prelude/}"
    sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' "$file"
    echo '},'
done
echo '{0}};'
