/* Bases side by side. */
#pragma once

#include <effcode/comparison.h>

#include "draw/page.h"

/* Adds sections: the three measures of `scores`, from effcode_compare_bases(). */
void ec_add_scores(EcPage *page, cairo_t *cr, const GArray *scores, const char *caption);

/* Adds the filters of each but the pixels, if they are grey or colour patches. */
void ec_add_compared_filters(EcPage *page, cairo_t *cr, const GArray *scores,
                             EffcodePatchShape shape);
