/* The Gabor function that a filter or an atom is most like. Angles are in radians, anticlockwise
 * from the right as the picture is seen. */
#pragma once

#include <glib.h>

typedef struct {
    float x; /* the centre of its energy, in pixels from the top left corner */
    float y;
    float time;        /* the same, in frames from the first */
    float length;      /* pixels along the stripes: four standard deviations of the energy */
    float orientation; /* of the stripes, from 0 to pi */
    float frequency;   /* cycles a pixel */
    float tuning;      /* the share of its power within 27 degrees of that orientation */
    float direction;   /* in which the stripes drift, from 0 to 2 pi */
    float speed;       /* pixels a frame */
    float selectivity; /* from 0 if it stands or flickers, to 1 if it purely drifts */
} EcGaborFit;

/* `values` is [frames, height, width]. It takes some microseconds for each frame of 12 x 12. */
EcGaborFit ec_fit_gabor(const float *values, guint frames, guint height, guint width);
