" Vim syntax for rwc's rule files. Copy it to ~/.vim/syntax, and add to ~/.vimrc:
"   autocmd BufRead,BufNewFile *.rw setfiletype rw
if exists('b:current_syntax')
  finish
endif

syntax keyword rwKeyword if then else let for require example stays with on const same
syntax keyword rwOperator and or not in is
syntax keyword rwConstant true false none inf nan pi
syntax keyword rwType f32 f64 f16 bf16 i8 i16 i32 i64 u8 u16 u32 u64 c64 c128
syntax match rwType /\<\(bool\|int\|float\|string\|type\|tensor\|graph\|any\)\>\(\s*[(:]\)\@!/
syntax match rwModifier /\<\(exact\|rounding\|fast\|opt_in\)\>/
syntax match rwModifier /\<\(phase\|priority\|extends\|like\|since\|until\|where\|from\)\>\ze\s\+[-[:alnum:]_[]/
syntax match rwOp /\<\(\l\w*\.\)*_*\u\w\+\>/
syntax match rwItem /^\s*\(extern\s\+\)\?\(import\|op\|pattern\|rule\|fn\|record\|trait\|target\)\ze\s\+[[:alpha:]_"]/
      \ nextgroup=rwName skipwhite
syntax match rwName /\h[[:alnum:]_.]*/ contained
syntax match rwArrow /->\|=>\|\.\.\.\?/
syntax match rwNumber /\<\d\+\(\.\d\+\)\?\([eE][-+]\?\d\+\)\?\>/
syntax region rwString start=/"/ skip=/\\./ end=/"/ oneline contains=rwEscape
syntax match rwEscape /\\["\\nt]/ contained
syntax match rwComment /#.*/ contains=@Spell
syntax match rwDoc /##.*/ contains=@Spell

highlight default link rwKeyword Keyword
highlight default link rwOperator Operator
highlight default link rwArrow Operator
highlight default link rwConstant Constant
highlight default link rwType Type
highlight default link rwModifier StorageClass
highlight default link rwOp Function
highlight default link rwItem Statement
highlight default link rwName Identifier
highlight default link rwNumber Number
highlight default link rwString String
highlight default link rwEscape SpecialChar
highlight default link rwComment Comment
highlight default link rwDoc SpecialComment

let b:current_syntax = 'rw'
