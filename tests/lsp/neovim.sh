#!/bin/bash
# Sets Neovim up as docs/editors.md says, and edits a file in it. With arguments, they are the
# folders of an installed rwc and of its editors' files.
set -eu
command -v nvim >/dev/null || exit 77
script=$(realpath "${0%.sh}.lua")
PATH=${1:-$RWC_BUILD}:$PATH
editors=${2:-$RWC_SOURCE/dsl/editors}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export XDG_{CONFIG,CACHE,DATA,STATE}_HOME="$scratch"

mkdir -p nvim/plugin nvim/syntax "my rules"
cp "$editors/neovim.lua" nvim/plugin/rw.lua
cp "$editors/rw.vim" nvim/syntax
printf '\357\273\277import "activations.rw"\r\n' >"my rules/é.rw"
SCRIPT=$script timeout 100 nvim --headless -n -i NONE "my rules/é.rw" \
    -c 'lua dofile(vim.env.SCRIPT)' -c cquit </dev/null
