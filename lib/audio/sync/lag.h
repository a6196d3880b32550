/* Where one recording lies in another, to a few milliseconds. */
#pragma once

#include "audio/sync/survey.h"
#include "core/workers.h"

/* In seconds by the first recording's clock. */
typedef struct {
    gboolean found;
    double offset; /* by which the second started later, were there no drift */
    double time;   /* about which that holds, and the two share sound */
} EcLag;

/* Reads on until the two evidently share a sound, or one ends. FALSE is a failure to read. */
gboolean ec_lag_find(EcLag *lag, const EcSurvey *first, const EcSurvey *second, EcWorkers *workers,
                     GError **error);
