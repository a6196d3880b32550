/* One recording's clock, by another's. */
#pragma once

#include "audio/sync/lag.h"

/* `lag` has been found. FALSE is a failure to read. */
gboolean ec_clock_find(EffcodeClock *clock, const EcSurvey *first, const EcSurvey *second,
                       EcLag lag, EcWorkers *workers, GError **error);

/* When the recording ends, in seconds by the other's clock. */
static inline double ec_clock_end(EffcodeClock clock, const EcSurvey *survey)
{
    return clock.offset + ec_survey_duration(survey) / (1 + clock.drift * 1e-6);
}
