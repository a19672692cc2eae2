cmake_minimum_required(VERSION 3.20)
project(rewriter CXX)
find_package(rwc REQUIRED)
# The same program, as C++.
configure_file(../rewriter.c rewriter.cc COPYONLY)
add_executable(rewriter "${CMAKE_CURRENT_BINARY_DIR}/rewriter.cc")
rwc_add_rules(rewriter dense_rules ../dense.rw)
