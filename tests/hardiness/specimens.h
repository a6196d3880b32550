/* Small models of every kind, and what they make of a fixed input. The input is a formula, as the
 * outputs in tests/fixtures/ depend on it. */
#pragma once

#include <effcode/layer.h>

#define FIXTURES SOURCE_PATH "/tests/fixtures"

/* The names of the models in FIXTURES, without ".safetensors", in order. */
GPtrArray *test_list_fixtures(void);

/* A model that is learned from the input, or NULL if the kind has none for that source. */
EffcodeModel *test_learn_specimen(const EffcodeLayerKind *kind, EffcodeSource source);

/* The floats that the model file of that name gives: its own feature, or its audio. A name that
 * holds "-samples" gets samples, not pictures. NULL if it is refused. */
GArray *test_run_specimen(const char *path, gboolean learns, GError **error);
