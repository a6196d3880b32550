/* The times that featuresink stores beside its frames. */
#pragma once

#include <effcode/npy.h>

#define TIMES_SUFFIX ".times.npy"

/* The file of times, in seconds, if it is there and has one for each of `n_frames`; or NULL. A
 * writer that was killed may not have got to the last. */
EffcodeNpy *times_open(const char *path, gsize n_frames);

/* These take NULL. In ns, or EFFCODE_UNKNOWN_TIME. */
gint64 times_get(EffcodeNpy *times, gsize frame);

/* Frames a second, or 0. */
double times_find_rate(EffcodeNpy *times);
