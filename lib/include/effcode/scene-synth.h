/* Stimuli: a filter that keeps one kind of a picture's statistics and draws the rest at random, or
 * that paints a draw from a law or a model.
 *
 * Its `model` is of any kind that has the tensor "dictionary", [atoms, frames, rows, columns], or
 * "basis", [functions, rows, columns] or [functions, rows, columns, colours]. With none, it takes
 * that of the latest feature of each frame that has such a model.
 *
 * It has no delay, attaches nothing, and learns nothing. What lies past black or white is clipped.
 */
#pragma once

#include <effcode/layer.h>

G_BEGIN_DECLS

typedef enum {
    EFFCODE_MATCH_HISTOGRAM, /* each frame's pixels, shuffled */
    EFFCODE_MATCH_SPECTRUM,  /* each frame's amplitudes, with new phases */
    /* The same, but each wave's phase is turned alike in all frames. That keeps the amplitudes of
     * the film's transform in space and time. */
    EFFCODE_MATCH_SPACETIME,
    EFFCODE_MATCH_PHASE,     /* each frame's phases, with the amplitudes of the power law */
    EFFCODE_MATCH_POWER_LAW, /* Gaussian noise of that power */
    EFFCODE_MATCH_MODEL,     /* the model's functions on each tile, with independent weights */
} EffcodeMatch;

typedef struct {
    EffcodeLayerParams layer;
    EffcodeMatch match; /* by default the spectrum, or the model if there is one */
    gboolean colour;    /* the first three match each component; else the luma, in grey */
    double exponent;    /* the power law is 1 / f^exponent */
    double shape;       /* of the generalised Gaussian that a model's weights come from */
    double deviation;   /* of the last three about mid-grey, where white is 1 */
} EffcodeSceneSynthParams;

EFFCODE_API EffcodeSceneSynthParams effcode_scene_synth_defaults(void);

G_END_DECLS
