/* What an experiment of `effcode reproduce` works with. To add one, define an Experiment in a file
 * of its own, and list it in table.[ch]. It adds sections to the page and notes what it measures.
 */
#pragma once

#include <effcode/patch-set.h>
#include <effcode/scene-stats.h>

#include "draw/page.h"
#include "source/source.h"

#define LAB_SECTION_HEIGHT 280

typedef struct {
    Source *source; /* it can be rewound, for an experiment that wants colour or every frame */
    /* Of EffcodeFrame: up to 64 of the source's first, cut to their middle 768x512. Each is grey,
     * in 16 bits, and holds what the transfer gives, with black at 0 and white at 1. */
    GPtrArray *frames;
    EffcodeTransfer transfer;
    EffcodeLayerParams settings; /* the source's type and rate, the threads and the seed */

    EcPage *page;
    cairo_t *cr;
    GVariantBuilder *results;
} Lab;

typedef struct {
    const char *name; /* as users type it */
    const char *title;
    const char *claim;
    EffcodeTransfer transfer; /* by default */
    guint least_side;         /* pixels; smaller pictures are left out */
    gboolean (*run)(const Lab *lab, GError **error);
} Experiment;

/* Reads `frames`. Refuses a source without any pictures of `least_side`, or with only blank ones.
 */
gboolean lab_load(Lab *self, EffcodeTransfer transfer, guint least_side, GError **error);

/* New copies of up to `most` of the frames, evenly spread. */
GPtrArray *lab_copy_frames(const Lab *self, guint most);

/* Puts the frames through a new layer, and keeps those that come out in their place. `params` need
 * hold only the kind's own settings. */
gboolean lab_filter(const Lab *self, GPtrArray *frames, EffcodeLayerParams *params, GError **error);

/* The "statistics" of the frames' latest feature, or else of their pictures. */
EffcodeFeature *lab_measure(const Lab *self, GPtrArray *frames, GError **error);

/* A new feature of a frame's picture, as floats. */
EffcodeFeature *lab_read_image(const GPtrArray *frames, guint index);

/* The defaults, with the lab's threads and seed. */
EffcodeBasisParams lab_get_basis_params(const Lab *self);

/* As patches_read(), from the whole source. Small pictures get patches under `most_size`. */
EffcodePatchSet *lab_read_patches(const Lab *self, guint most_size, gboolean colour,
                                  EffcodePatches *patches, GError **error);

void lab_note(const Lab *self, const char *key, double value);

/* A section a third of the page wide, with a formatted caption. */
EcBox lab_add_section(const Lab *self, const char *title, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
