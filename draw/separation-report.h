/* A page that shows a separation: a microphone, each source, and who speaks when. */
#pragma once

#include <effcode/separator.h>
#include <effcode/spectrogram.h>

#include "draw/canvas.h"

typedef struct {
    const char *title;
    /* Both are finished, and of one rate and length. */
    const EffcodeSpectrogram *before; /* every input channel */
    const EffcodeSpectrogram *after;  /* every output channel */
    EffcodeSeparatorStatus status;
    int select; /* as the separator's parameter */
} EcSeparationReport;

/* Returns a new image, whose height follows the number of sources. */
cairo_surface_t *ec_draw_separation_report(const EcSeparationReport *report);
