#include "audio/room/rates.h"

#include <math.h>
#include <string.h>

#include "audio/reference.h"
#include "kernels/rows.h"
#include "transform/fft.h"

/* The top share of the lower band, which the decimator spoils. The learned filters fade out there.
 */
#define CROSSOVER 0.125

static gsize choose_size(gsize n_taps)
{
    return 2 * EC_ROW_STEP * ec_fft_good_size((n_taps + 2 * EC_RATE_SMEAR) / EC_ROW_STEP + 1);
}

/* Each row of `to`, on a circle of `to_size`, gets the response of that of `from` on `from_size`
 * times `gains`, which is [1, the lesser size][twice], and nothing above it. */
static void convert(const EcFilterBank *to, gsize to_size, const EcFilterBank *from,
                    gsize from_size, EffcodeMatrix gains)
{
    g_auto(EffcodeMatrix) scratch = effcode_matrix_new(2, MAX(to_size, from_size) + 2);
    float *taps = effcode_matrix_row(scratch, 0);
    float *response = effcode_matrix_row(scratch, 1);

    for (gsize row = 0; row < to->taps.rows; row++) {
        ec_filter_bank_wrap(from, row, taps, from_size);
        ec_fft_forward(ec_fft_get(from_size), taps, response);
        ec_row_kernels()->multiply(response, response, gains.data, gains.columns);
        memset(response + gains.columns, 0, (scratch.columns - gains.columns) * sizeof(float));
        ec_fft_inverse(ec_fft_get(to_size), response, taps);
        ec_filter_bank_unwrap(to, row, taps, to_size);
    }
}

static EffcodeMatrix new_gains(gsize size, double gain, double crossover)
{
    const EffcodeMatrix gains = effcode_matrix_new(1, size);
    for (gsize at = 0; at < size; at++) {
        const double left = fmin((double)(size - at + at % 2) / (double)size / crossover, 1);
        gains.data[at] = (float)(gain * left * left * (3 - 2 * left));
    }
    return gains;
}

EcFilterBank *ec_lower_rate(const EcFilterBank *filters, guint factor)
{
    if (factor == 1 || filters->taps.columns == 1)
        return ec_filter_bank_pick(filters, NULL, filters->n_outputs, filters->n_outputs);

    const gsize n_taps = filters->taps.columns / factor + 2 * EC_RATE_SMEAR;
    const gsize size = choose_size(n_taps);
    g_auto(EffcodeMatrix) gains = new_gains(size, 1 / (double)size, CROSSOVER / 4);
    EcFilterBank *lowered = ec_filter_bank_new(filters->n_outputs, filters->n_inputs, n_taps,
                                               filters->lead / factor + EC_RATE_SMEAR);
    convert(lowered, size, filters, factor * size, gains);
    return lowered;
}

/* Adds gain times each source's share of its microphone to the present taps. */
static void add_shares(const EcFilterBank *filters, const guint *mics, float gain)
{
    for (guint source = 0; source < filters->n_outputs; source++)
        ec_filter_bank_taps(filters, source, mics[source])[filters->lead] +=
            gain * ec_get_equal_share(mics, filters->n_outputs, source);
}

EcFilterBank *ec_raise_rate(const EcFilterBank *filters, guint factor, const guint *mics)
{
    EcFilterBank *copy = ec_filter_bank_pick(filters, NULL, filters->n_outputs, filters->n_outputs);
    if (factor == 1 || filters->taps.columns == 1)
        return copy;

    const gsize size = choose_size(filters->taps.columns);
    g_auto(EffcodeMatrix) gains = new_gains(size, 1 / (double)(factor * size), CROSSOVER);
    EcFilterBank *raised = ec_filter_bank_new(filters->n_outputs, filters->n_inputs,
                                              factor * (filters->taps.columns + EC_RATE_SMEAR),
                                              factor * (filters->lead + EC_RATE_SMEAR));
    add_shares(copy, mics, -1);
    convert(raised, factor * size, copy, size, gains);
    add_shares(raised, mics, 1);
    ec_filter_bank_unref(copy);
    return raised;
}
