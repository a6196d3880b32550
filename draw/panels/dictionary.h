/* What the picture of a sparse model shares with others. */
#pragma once

#include "draw/page.h"

/* Adds scatters of the tuning and position of filters, which are rows of [height, width]. */
void ec_add_tuning(EcPage *page, cairo_t *cr, EffcodeMatrix filters, guint height, guint width);
