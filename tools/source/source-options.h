/* The options that say how inputs are to be taken: --holds, --white, --frame-rate and --stills. */
#pragma once

#include "source/source.h"

/* For options_parse(). It fills `options`, which must outlive the parsing. */
GOptionGroup *source_options_new_group(SourceOptions *options);
