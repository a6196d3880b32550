/* Findings of the screening, in words and in model files. */
#pragma once

#include "audio/screening.h"
#include "core/model.h"

/* NULL if every channel is usable. Otherwise names each that is not, as names[channel], and says
 * why, and whether fewer than `n_needed` are left. Equal texts are one pointer, never freed. */
const char *ec_screening_describe(const EcScreening *self, guint n_channels, const guint *names,
                                  guint n_needed);

void ec_screening_save(const EcScreening *self, guint n_channels, EffcodeModel *file);
gboolean ec_screening_load(EcScreening *self, guint n_channels, const EffcodeModel *file,
                           GError **error);
