#!/bin/sh
# Includes point one way: each folder may include only itself and those listed after it.
set -eu
cd "$RWC_SOURCE"
status=0
while read -r folder allowed; do
    names=$(echo "${folder##*/} $allowed" | sed 's/ *$//; s/ /|/g')
    if grep -rnE '^#include "[a-z]+/' "$folder" --include='*.[chy]' --include='*.re' |
        grep -vE "#include \"($names)/"; then
        status=1
    fi
done <<END
io
dsl
compiler dsl io
runtime/include
runtime/kernels
runtime/graph
runtime/terms graph
runtime/ops terms graph
runtime/rewrite ops terms graph
runtime/formats rewrite ops terms graph io
runtime/channels rewrite ops terms graph
runtime/testing rewrite ops terms graph
runtime/proving testing rewrite ops terms graph
runtime/finding formats rewrite ops terms graph
runtime/exec kernels rewrite ops terms graph io
runtime/loader
runtime/cli finding loader proving
python loader
END
exit $status
