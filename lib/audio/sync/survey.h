/* What one reading of a whole recording tells. */
#pragma once

#include <effcode/sync.h>

typedef struct {
    const EffcodeRecording *recording;
    guint64 n_frames;
    int channel;     /* the one to compare with other recordings: neither dead nor mere noise */
    gboolean lively; /* the level of that channel rises and falls, as no dead one's does */
} EcSurvey;

gboolean ec_survey(EcSurvey *self, const EffcodeRecording *recording, GError **error);

/* In seconds by the recording's own clock. */
static inline double ec_survey_duration(const EcSurvey *self)
{
    return (double)self->n_frames / self->recording->rate;
}

/* Whether two have the same rate and the same length to the frame. */
static inline gboolean ec_survey_is_twin(const EcSurvey *a, const EcSurvey *b)
{
    return a->recording->rate == b->recording->rate && a->n_frames == b->n_frames;
}
