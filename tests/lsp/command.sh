#!/bin/bash
# `rwc --lsp` as a process: its options, its exit statuses, and pipes that close.
# shellcheck source=tests/support/expect.sh
. "$RWC_SOURCE/tests/support/expect.sh"

frame() {
    for body; do
        printf 'Content-Length: %d\r\n\r\n%s' ${#body} "$body"
    done
}
start='{"id":1,"method":"initialize"}'
frame "$start" '{"id":2,"method":"shutdown"}' '{"method":"exit"}' >whole

expect 0 '"id":2,"result":null' rwc --lsp <whole
expect 0 '"id":2,"result":null' rwc --lsp --stdio < <(cat whole)
expect 2 "takes no files" rwc --lsp mine.rw </dev/null
expect 1 "without asking for a shutdown" rwc --lsp </dev/null
expect 1 "without asking for a shutdown" rwc --lsp < <(frame "$start" '{"method":"exit"}')
expect 1 "cannot read a message" rwc --lsp < <(head -c 30 whole)
expect 1 "at most 16 MiB" rwc --lsp < <(printf 'Content-Length: 99999999\r\n\r\n')

# The reader is gone before the first answer.
exec 3> >(true)
wait $!
expect 1 "cannot write to the client" sh -c 'rwc --lsp <whole >&3'

# An installation that was moved finds its own prelude.
mkdir -p "moved here/bin" "moved here/share/rwc"
cp "$RWC_BUILD/rwc" "moved here/bin"
expect 1 "cannot run" "moved here/bin/rwc" --lsp </dev/null
cp "$RWC_BUILD/rwc-lsp" "moved here/bin"
expect 1 "/moved%20here/share/rwc/prelude/functions.rw" "moved here/bin/rwc" --lsp < <(frame "$start" \
    '{"method":"textDocument/didOpen","params":{"textDocument":{"uri":"a:","text":"let a = len([])"}}}' \
    '{"id":2,"method":"textDocument/definition","params":{"textDocument":{"uri":"a:"},"position":{"line":0,"character":9}}}')
exit $((failures > 0))
