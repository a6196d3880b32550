/* The choice of the microphone at which each source is heard, and of the outputs' order. */
#pragma once

#include <effcode/separator.h>

#include "core/model.h"

typedef struct {
    EffcodeReference rule;
    guint n_mics;
    guint n_sources;
    guint first;                       /* the first microphone that is not dead */
    guint mic[EFFCODE_MAX_CHANNELS];   /* for each source */
    guint order[EFFCODE_MAX_CHANNELS]; /* the source on each output */
    double age;                        /* seconds of sound that it has judged */
} EcReference;

/* Every source at microphone 0, in the learner's order. */
EcReference ec_reference_new(EffcodeReference rule, guint n_mics, guint n_sources);

/* `powers` is [n_mics, n_sources]: each source's power at each microphone, with the sources in the
 * same order at each update. `seconds` is how much new sound went into it. A choice changes only on
 * clear evidence, and the order only during the first seconds. */
void ec_reference_update(EcReference *self, EffcodeMatrix powers, double seconds);

/* 1 over the number of sources that are heard at the same microphone as this one. */
float ec_get_equal_share(const guint *mics, guint n_sources, guint source);

/* Whether no two sources are heard at the same microphone. */
gboolean ec_has_own_mics(const guint *mics, guint n_sources);

/* The same choices, with each source numbered as its output. */
EcReference ec_reference_by_output(const EcReference *self);

void ec_reference_save(const EcReference *self, EffcodeModel *file);

/* Takes the saved choices into a new reference. The order then stays as it is. */
gboolean ec_reference_load(EcReference *self, const EffcodeModel *file, GError **error);
