# find_package(rwc) gives the target rwc::rwc, and
#
#     rwc_add_rules(TARGET NAME FILE.rw...)
#
# which compiles the files into TARGET as the rule set NAME, declared in "NAME.h".
# rwc writes C, which CMake would pass over in a project that enables only C++.
enable_language(C)
find_package(PkgConfig REQUIRED)
pkg_check_modules(RWC REQUIRED IMPORTED_TARGET GLOBAL rwc)
if(NOT TARGET rwc::rwc)
  add_library(rwc::rwc ALIAS PkgConfig::RWC)
endif()
find_program(RWC_EXECUTABLE rwc HINTS "${RWC_PREFIX}/bin" REQUIRED)

function(rwc_add_rules target name)
  if(NOT CMAKE_C_COMPILE_OBJECT)
    message(FATAL_ERROR "rwc_add_rules needs C: call find_package(rwc) in this folder or above it")
  endif()
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  set(files)
  foreach(file IN LISTS ARGN)
    get_filename_component(file "${file}" ABSOLUTE)
    list(APPEND files "${file}")
  endforeach()
  add_custom_command(
    OUTPUT "${stem}.c" "${stem}.h"
    COMMAND "${RWC_EXECUTABLE}" -MD -o "${stem}.c" ${files}
    DEPENDS ${files}
    DEPFILE "${stem}.d"
    VERBATIM)
  target_sources(${target} PRIVATE "${stem}.c" "${stem}.h")
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_libraries(${target} PRIVATE rwc::rwc)
endfunction()
