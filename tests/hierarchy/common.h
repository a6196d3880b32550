/* What the tests of both second layers need. */
#pragma once

#include <effcode/layer.h>

#include "support/films.h"

/* Puts one block through a new layer. `labels` may be empty. NULL on failure. */
static inline EffcodeLayer *run_samples(EffcodeLayerParams *params, EffcodeMatrix samples,
                                        EffcodeMatrix labels, GError **error)
{
    params->source = EFFCODE_SOURCE_SAMPLES;
    g_autoptr(EffcodeLayer) layer = effcode_layer_new(params, error);
    if (layer == NULL)
        return NULL;
    EffcodeFrame *frame = effcode_frame_new(0, 0);
    test_attach_rows(frame, EFFCODE_SAMPLES, samples);
    if (labels.data != NULL)
        test_attach_rows(frame, EFFCODE_PARTNER, labels);
    return effcode_layer_push(layer, frame, error) && effcode_layer_drain(layer, error)
               ? g_steal_pointer(&layer)
               : NULL;
}

static inline gsize count_steps(EffcodeLayer *layer)
{
    g_autoptr(EffcodeModel) model = effcode_layer_get_model(layer);
    gsize n_steps = 0;
    if (model != NULL)
        g_assert_true(effcode_model_get_count(model, "steps-learned", 0, G_MAXINT, &n_steps, NULL));
    return n_steps;
}

/* The steps of learning that a film adds. */
static inline gsize learn_film(EffcodeLayer *layer, EffcodeMatrix film, gsize width)
{
    const gsize before = count_steps(layer);
    g_ptr_array_unref(test_run_film(layer, film, width));
    return count_steps(layer) - before;
}

/* With one thread and with three, while it learns. */
static inline void assert_same_at_any_threads(EffcodeLayerParams *params, EffcodeMatrix film,
                                              gsize width, const char *name)
{
    g_autoptr(GBytes) first = NULL;
    for (params->n_threads = 1; params->n_threads <= 3; params->n_threads += 2) {
        g_autoptr(EffcodeLayer) layer = effcode_layer_new(params, NULL);
        g_autoptr(GPtrArray) frames = test_run_film(layer, film, width);
        GBytes *last = effcode_frame_find(frames->pdata[film.rows - 1], name)->bytes;
        g_assert_true(first == NULL || g_bytes_equal(first, last));
        first = first != NULL ? first : g_bytes_ref(last);
    }
}
