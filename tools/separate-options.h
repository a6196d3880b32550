/* The command line of `effcode separate`. */
#pragma once

#include <effcode/separator.h>

#include "destination.h"
#include "options.h"

typedef struct {
    CommonOptions common;
    EffcodeSeparatorParams params;
    gboolean counts; /* neither --sources nor a model says how many there are */
    Destination destination;
    /* Files, or NULL. */
    char *model;
    char *save_model;
    char *report;
} SeparateOptions;

/* `self` starts as zeros, and needs clearing even after a failure. */
gboolean separate_options_parse(SeparateOptions *self, int argc, char **argv, GError **error);
void separate_options_clear(SeparateOptions *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SeparateOptions, separate_options_clear)
