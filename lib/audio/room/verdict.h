/* Whether separation has evidently failed, and why. */
#pragma once

#include <effcode/separator.h>

#include "audio/room/judge.h"

typedef enum {
    EC_FINDING_PARTED,
    EC_FINDING_ONE_SOURCE,
    EC_FINDING_ALIKE,  /* the outputs are unrelated, but nothing tells them apart */
    EC_FINDING_ECHOES, /* a matrix has left them mixed */
    EC_FINDING_MIXED,  /* so have filters */
    EC_N_FINDINGS
} EcFinding;

/* Starts as zeros. */
typedef struct {
    double seconds[EC_N_FINDINGS];
} EcVerdict;

/* Whether a matrix has parted the sources as far as any filter could. */
gboolean ec_is_exact(const EcScene *scene, const EcFilterBank *filters, guint n_sources);

/* Whether the outputs come and go apart from each other, clearly more than noises would. */
gboolean ec_is_sparse(const EcContrast *contrast);

/* Which of the first outputs has the most power. */
guint ec_find_strongest(const EcContrast *contrast, guint n_sources);

/* A bit for each of the first outputs that holds more than another's echoes. */
guint32 ec_find_sounding(const EcContrast *contrast, guint n_sources);

/* Takes in what was made of a scene, and for a matrix whether it was exact. `params` has the method
 * that was asked for. */
void ec_verdict_add(EcVerdict *self, const EcScene *scene, const EcContrast *contrast,
                    gboolean is_exact, const EffcodeSeparatorParams *params);

/* NULL, or a static text for EffcodeSeparatorStatus. */
const char *ec_verdict_get_problem(const EcVerdict *self);
