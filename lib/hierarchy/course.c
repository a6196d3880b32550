#include "hierarchy/course.h"

#include <effcode/error.h>
#include <string.h>

#include "core/memory.h"

#define UPDATE_SECONDS 0.33
#define YOUNG_STEPS 300
#define HURRIED_STEPS 5 /* in an update of a young model */
#define CALM_STEPS 2

#define STOCK_COPIES 2 /* itself, and the batches that are drawn from it */

static gsize measure_stock(const EffcodeLayer *layer)
{
    return layer->params->batch ? EC_BATCH_STOCK_BYTES : EC_ONLINE_STOCK_BYTES;
}

gsize ec_course_choose_capacity(const EffcodeLayer *layer, gsize n_values)
{
    return measure_stock(layer) / ec_round_up(n_values * sizeof(float), EC_ALIGNMENT);
}

/* Frames without a picture have a thumbnail of zeros, and are never taken for frozen. */
static gboolean is_frozen(EcCourse *self, const EffcodeLayer *layer)
{
    gboolean is_same = TRUE, has_light = FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(self->thumbnail); i++) {
        is_same &= self->thumbnail[i] == layer->signal.thumbnail[i];
        has_light |= self->thumbnail[i] != 0;
    }
    memcpy(self->thumbnail, layer->signal.thumbnail, sizeof self->thumbnail);
    return is_same && has_light;
}

gboolean ec_course_is_due(EcCourse *self, const EffcodeLayer *layer)
{
    const gboolean is_dull = is_frozen(self, layer);
    return ec_layer_learns(layer) && !ec_layer_is_updating(layer) &&
           (layer->params->batch || !is_dull || self->step < YOUNG_STEPS);
}

double ec_course_forget(EcCourse *self, const EffcodeLayer *layer)
{
    const double seconds = layer->clock - self->last_lesson;
    self->last_lesson = layer->clock;
    return ec_layer_get_retention(layer, layer->params->batch ? 0 : seconds);
}

void ec_course_study(EcCourse *self, EffcodeLayer *layer)
{
    if (layer->params->batch)
        return;
    self->end = self->step + (self->step < YOUNG_STEPS ? HURRIED_STEPS : CALM_STEPS);
    ec_layer_begin_update(layer, UPDATE_SECONDS);
}

gboolean ec_course_plan(EcCourse *self, const EffcodeLayer *layer, gsize n_kept, gsize n_steps,
                        GError **error)
{
    self->step = 0;
    self->end = self->length = n_steps;
    if (n_kept == 0)
        g_set_error(error, EFFCODE_ERROR, EFFCODE_ERROR_INPUT, "There is nothing to learn from: %s",
                    layer->params->source == EFFCODE_SOURCE_SAMPLES ? "every sample is zero"
                                                                    : "every picture is blank");
    return n_kept > 0;
}

gboolean ec_check_room(const EffcodeLayer *layer, const EffcodeFrame *frame, EffcodeLayout tiles,
                       gsize floats_in_a_tile, gsize learning_floats, GError **error)
{
    const gsize stock_floats = STOCK_COPIES * measure_stock(layer) / sizeof(float);
    const gsize n_floats = tiles.rows * tiles.columns * floats_in_a_tile +
                           (layer->params->learn ? stock_floats + learning_floats : 0);
    return ec_layer_check_memory(frame, (double)n_floats, "A smaller picture or model takes less",
                                 error);
}
