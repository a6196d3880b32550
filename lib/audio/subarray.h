/* Some of a stream's microphones, and where the sources that they yield go among its outputs. */
#pragma once

#include "audio/backlog.h"
#include "audio/lesson.h"
#include "audio/screening.h"

typedef struct {
    guint n_mics;
    guint mics[EFFCODE_MAX_CHANNELS]; /* the stream's number for each */
    guint n_sources;
    /* The stream's output for each source; then the rest of its sources' outputs. */
    guint places[EFFCODE_MAX_CHANNELS];
    EcBacklog copy; /* of the last lesson, unless a view can show these microphones */
} EcSubarray;

/* The shape of the stream's filters. Outputs past the sources are the background. */
typedef struct {
    guint n_mics;
    guint n_sources;
    guint n_outputs;
} EcArrayShape;

/* The microphones in `mask`, with as many of the sources as they can separate, in order. */
EcSubarray ec_subarray_new(EcArrayShape whole, guint32 mask);
void ec_subarray_clear(EcSubarray *self);

/* The samples of these microphones, until the next call. Only the new ones are ever copied. */
EffcodeMatrix ec_subarray_select(EcSubarray *self, const EcLesson *lesson, EcWorkers *workers);

/* A bank of the whole's shape that does what `narrow` does. Outputs that no source has pass the
 * microphones in the mask `passed`, or are silent. */
EcFilterBank *ec_subarray_widen(const EcSubarray *self, EcArrayShape whole,
                                const EcFilterBank *narrow, guint32 passed);

/* The reverse. */
EcFilterBank *ec_subarray_narrow(const EcSubarray *self, EcArrayShape whole,
                                 const EcFilterBank *wide);

/* Gives each source of `narrow` the output of `old` that sounds most like it on `samples`, even if
 * that was heard at another microphone. */
void ec_subarray_succeed(EcSubarray *self, EcArrayShape whole, const EcFilterBank *narrow,
                         const EcFilterBank *old, EffcodeMatrix samples, guint rate,
                         EcWorkers *workers);
