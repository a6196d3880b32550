/* The two classes of the kind "sparse", and what they share. */
#pragma once

#include <effcode/sparse-coder.h>

#include "sparse/coder.h"
#include "video/layer.h"

extern const EcLayerClass ec_sparse_frames_class;
extern const EcLayerClass ec_sparse_samples_class;

static inline EffcodeSparseCoderParams *ec_get_sparse_params(const EffcodeLayer *layer)
{
    return (EffcodeSparseCoderParams *)layer->params;
}

gboolean ec_is_whitened_in_time(const EffcodeFeature *input);

/* Of two sums of squares. It is finite. */
double ec_measure_snr_db(double signal, double error);

/* The notes on `n_codes` codes of `n_values` numbers. */
GVariant *ec_make_sparse_notes(EcTally tally, gsize n_codes, gsize n_values, double lambda);
