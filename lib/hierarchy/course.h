/* When a second layer learns, and for how many steps. */
#pragma once

#include "video/layer.h"

/* Bytes of the vectors that learning draws from. */
#define EC_ONLINE_STOCK_BYTES ((gsize)16 << 20)
#define EC_BATCH_STOCK_BYTES ((gsize)256 << 20)

/* Vectors that a live frame adds to them. */
#define EC_LESSON_SIZE 768

typedef struct {
    /* For an update: it takes the steps from `step` up to `end`, of `length` in all or 0. */
    gsize step;
    gsize end;
    gsize length;

    /* Private. */
    double last_lesson; /* on the layer's clock */
    float thumbnail[EC_THUMBNAIL_ROWS * EC_THUMBNAIL_COLUMNS];
} EcCourse;

/* The vectors of that many floats to keep. */
gsize ec_course_choose_capacity(const EffcodeLayer *layer, gsize n_values);

/* For each frame: whether to learn from it. If so, no update is running. A frozen picture would in
 * time make a good model forget all else, so only a young one learns from it. */
gboolean ec_course_is_due(EcCourse *self, const EffcodeLayer *layer);

/* Begins a lesson, and returns the share of their weight that the earlier ones keep. */
double ec_course_forget(EcCourse *self, const EffcodeLayer *layer);

/* After a lesson that held something: starts an update, unless that is left to the end. */
void ec_course_study(EcCourse *self, EffcodeLayer *layer);

/* At the end of a batch: sets a whole run of `n_steps`. Fails if nothing was kept. */
gboolean ec_course_plan(EcCourse *self, const EffcodeLayer *layer, gsize n_kept, gsize n_steps,
                        GError **error);

/* Refuses a frame for which the layer would have to keep too many floats. `learning_floats` are
 * those of a learner, without its stock. */
gboolean ec_check_room(const EffcodeLayer *layer, const EffcodeFrame *frame, EffcodeLayout tiles,
                       gsize floats_in_a_tile, gsize learning_floats, GError **error);
