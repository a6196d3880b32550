/* Slow feature analysis (Wiskott and Sejnowski): a layer that finds the functions of its input that
 * change most slowly. They have zero mean and unit variance, are uncorrelated, and come the slowest
 * first. A feature's slowness is the mean square of its change from one frame or sample to the
 * next: 0 for a constant, and 2 for white noise.
 *
 * It attaches "slow", without delay: [1, 1, components] for a frame, [tile rows, tile columns,
 * components] for patches, and [n, 1, components] for n samples. Its notes are "slowness" and, for
 * pictures, "values": the features, or each one's mean over the map.
 *
 * See docs/slow-features.md for its model. */
#pragma once

#include <effcode/layer.h>

G_BEGIN_DECLS

#define EFFCODE_SLOW "slow"

typedef enum {
    EFFCODE_SLOW_FRAME, /* a hierarchy of nodes sees the whole frame */
    EFFCODE_SLOW_PATCH, /* one node sees each patch */
} EffcodeSlowScope;

typedef enum {
    EFFCODE_EXPANSION_AUTO, /* quadratic for pictures, linear for samples */
    EFFCODE_EXPANSION_LINEAR,
    EFFCODE_EXPANSION_QUADRATIC,
} EffcodeExpansion;

/* How neighbouring entries of the input become one. */
typedef enum {
    EFFCODE_POOLING_AUTO, /* energy for features whose signs would cancel */
    EFFCODE_POOLING_MEAN,
    EFFCODE_POOLING_ENERGY, /* the root mean square */
} EffcodePooling;

/* A count of 0 is chosen to suit the input. */
typedef struct {
    EffcodeLayerParams layer;
    EffcodeSlowScope scope;
    EffcodeExpansion expansion;
    guint n_components;
    guint n_expanded; /* dimensions that go into the last expansion */
    EffcodePooling pooling;
    guint patch_size;      /* entries of the input */
    guint drift;           /* pixels by which a patch wanders between two frames, while it learns */
    guint window;          /* samples that each output sees */
    guint lag;             /* samples between those */
    double regularization; /* below 0: some for pictures, none for samples */
} EffcodeSlowParams;

EFFCODE_API EffcodeSlowParams effcode_slow_defaults(void);

G_END_DECLS
