# tests/fuzz/run links it, with Clang. It is named here so that the linter knows its flags.
static_library('fuzz-parsers', 'parsers.c', dependencies: effcode_internal_dep)
