/* The options of a subcommand that runs a layer: each setting of its kind, and --threads and
 * --seed. A flag is --name, --no-name or --name=false. */
#pragma once

#include <effcode/layer.h>

#include "options.h"
#include "source/source.h"

/* It starts as zeros. */
typedef struct {
    CommonOptions common;
    SourceOptions source;
    GHashTable *texts;          /* an option's name to what was given for it */
    EffcodeLayerParams *params; /* once a kind has been chosen */
    char *model_path;           /* of --model */
    EffcodeModel *model;
    EffcodeModel *after; /* of --after */
} LayerOptions;

/* The further options that a subcommand takes. */
typedef enum {
    LAYER_OPTIONS_SOURCE = 1,                         /* those of source-options.h, and --input */
    LAYER_OPTIONS_AFTER = 2,                          /* --after, if there is a source */
    LAYER_OPTIONS_LEARNING = 4 | LAYER_OPTIONS_AFTER, /* that, --model and --memory */
} LayerOptionSet;

void layer_options_clear(LayerOptions *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LayerOptions, layer_options_clear)

/* NULL if it has none of that name. */
const EffcodeSetting *layer_kind_find_setting(const EffcodeLayerKind *kind, const char *name);

/* As options_parse(). It takes the settings of any kind, and --help shows those of `shown`, which
 * may be NULL. `sets` is of LayerOptionSet. */
gboolean layer_options_parse(LayerOptions *self, int argc, char **argv, const char *summary,
                             const GOptionEntry *entries, guint sets, const EffcodeLayerKind *shown,
                             GError **error);

/* Stands in for an option that was not given. */
void layer_options_set_default(LayerOptions *self, const char *name, const char *text);

/* Makes `params`, and loads the models. Refuses the settings of other kinds. */
gboolean layer_options_choose(LayerOptions *self, const EffcodeLayerKind *kind, GError **error);

/* Opens `paths` for the layer of `params`, and tells that what it will get. Where the kind learns
 * from two inputs, the last of them is its partner. */
Source *layer_options_open_source(LayerOptions *self, char **paths, GError **error);
