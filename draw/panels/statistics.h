/* Pictures of the feature "statistics", for reports and figures as well as its panels. */
#pragma once

#include <effcode/feature.h>

#include "draw/page.h"
#include "draw/plot.h"

/* Allocates [1, n] from an array in a feature's notes. It is empty if there is none. */
EffcodeMatrix ec_read_curve(const EffcodeFeature *feature, const char *key);

/* The radial spectra of up to 8, each with its fitted line and exponent. */
void ec_draw_spectra(cairo_t *cr, EcBox box, const EffcodeFeature *const *statistics,
                     const char *const *labels, guint count);

/* The spatial spectrum at four temporal frequencies. They are parallel if it is separable. */
void ec_draw_spacetime(cairo_t *cr, EcBox box, const EffcodeFeature *statistics);

/* A square histogram from effcode_joint_get(), over four decades; or `by_columns`, with each column
 * against its own peak. */
void ec_draw_joint(cairo_t *cr, EcBox box, EffcodeMatrix shares, EcScale scale,
                   gboolean by_columns);

/* An EcPageContent: every panel that suits an EffcodeFeature. */
gboolean ec_draw_statistics(EcPage *page, cairo_t *cr, gconstpointer statistics, GError **error);
