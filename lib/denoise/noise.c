/* Noise is measured in the quietest of a sample of blocks, as by Ponomarenko. Choosing a block for
 * being quiet would bias its own measure, so its frequencies are split like a chessboard, and each
 * half chooses whether the other is measured. */
#include "denoise/noise.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/sort.h"

#define SAMPLES_PER_BLOCK 48 /* so that the blocks of a small plane do not overlap much */

/* That of rounding to 12 bits. Below it a block has no noise at all, as in a letterbox. */
#define LEAST_VARIANCE (1 / 4095.0F / 4095.0F / 12)
#define LEAST_POWER 0.01 /* in a spectrum */
#define WHITE_RIPPLE 0.1F

#define MOST_POWER 50.0F       /* that one coefficient counts for, in variances */
#define TEXTURE 3.0F           /* a block with this many times the variance expected is not noise */
#define CLEAR_OF_CLIPPING 2.0F /* deviations from an end of the range */
#define PLAIN_CHANGE 1.5       /* in variance */
#define SMOOTHER 0.8           /* the share of its contrast under which a picture has lost noise */
#define MOST_STALE 3           /* frames in a row */

/* A block is quiet up to QUIET times the energy at a low quantile of its band. */
#define QUIET 1.3F
/* Compression leaves much noise in some blocks and none in others. So a loud block counts too, if
 * most of what it shows is gone in the next frame, up to LOUD times a high quantile. */
#define FLEETING 0.65F
#define LOUD 3.0F
#define HIGH_QUANTILE 0.7

typedef struct {
    gsize most_blocks;
    double low_quantile;
    int lowest_ring; /* that is measured */
    double kinship;  /* what a band of brightness counts for in the next */
} Method;

/* Texture misleads a frame alone far more. */
static const Method between_frames = {768, 0.1, 1, 0.1};
static const Method in_one_frame = {4096, 0.03, 10, 0.7};

EcNoise ec_white_noise(float variance)
{
    EcNoise noise;
    for (int k = 0; k < EC_N_FREQUENCIES; k++)
        noise.spectrum[k] = 1;
    for (int b = 0; b < EC_N_BRIGHTNESSES; b++)
        noise.variances[b] = MAX(variance, LEAST_VARIANCE);
    return noise;
}

gboolean ec_noise_is_white(const EcNoise *self)
{
    gboolean is_white = TRUE;
    for (int k = 0; k < EC_N_FREQUENCIES; k++)
        is_white &= fabsf(self->spectrum[k] - 1) < WHITE_RIPPLE;
    return is_white;
}

float ec_noise_at(const EcNoise *self, float brightness)
{
    const float place = CLAMP(brightness * EC_N_BRIGHTNESSES - 0.5F, 0, EC_N_BRIGHTNESSES - 1);
    const int band = MIN((int)place, EC_N_BRIGHTNESSES - 2);
    const float *around = self->variances + band;
    const float share = place - (float)band;
    return (1 - share) * around[0] + share * around[1];
}

static float get_brightness(EcBrightness brightness, gsize row, gsize column)
{
    const EffcodeMatrix cells = brightness.cells;
    return effcode_matrix_row(
        cells, MIN(row << brightness.halvings_y,
                   cells.rows - 1))[MIN(column << brightness.halvings_x, cells.columns - 1)];
}

float ec_noise_lay_out(const EcNoise *self, EffcodeMatrix variances, EcBrightness brightness)
{
    const gsize columns = variances.columns / EC_N_GROUPS;
    double sum = 0;
    for (gsize r = 0; r < variances.rows; r++) {
        for (gsize c = 0; c < columns; c++) {
            const float variance = ec_noise_at(self, get_brightness(brightness, r, c));
            float *cell = effcode_matrix_row(variances, r) + c * EC_N_GROUPS;
            for (int g = 0; g < EC_N_GROUPS; g++)
                cell[g] = variance;
            sum += variance;
        }
    }
    return (float)(sum / (double)(variances.rows * columns));
}

/* The sample */

typedef struct {
    float brightness;
    float contrast;    /* the variance of its samples, in both frames */
    int band;          /* or -1 if it is left out */
    float energies[2]; /* the mean power of each half */
    float measures[2]; /* the same, of the frequencies that are measured */
    gboolean is_chosen[2];
} Block;

typedef struct {
    Block *blocks;
    EffcodeMatrix powers; /* [frequencies, blocks] */
    const Method *method;
} Sample;

/* u + v */
static int get_ring(int k)
{
    return k / EC_CELL + k % EC_CELL;
}

static int get_half(int k)
{
    return get_ring(k) % 2;
}

static float measure_contrast(const float *block, gsize stride)
{
    float sums[EC_CELL] = {0};
    float squares[EC_CELL] = {0};
    for (gsize v = 0; v < EC_CELL; v++) {
        for (gsize u = 0; u < EC_CELL; u++) {
            const float value = block[v * stride + u] - block[0];
            sums[u] += value;
            squares[u] += value * value;
        }
    }
    for (gsize u = 1; u < EC_CELL; u++) {
        sums[0] += sums[u];
        squares[0] += squares[u];
    }
    return (squares[0] - sums[0] * sums[0] / EC_N_FREQUENCIES) / (EC_N_FREQUENCIES - 1);
}

/* Blocks lie on the R2 sequence, which covers evenly and keeps out of step with a codec's grid. */
static void cut_blocks(const Sample *sample, const EcNoiseEvidence *evidence, guint32 first)
{
    const EffcodeMatrix plane = evidence->plane;
    const gsize rows = MAX(plane.rows, EC_CELL) - EC_CELL + 1;
    const gsize columns = MAX(plane.columns, EC_CELL) - EC_CELL + 1;
    for (guint32 i = 0; i < sample->powers.columns; i++) {
        const gssize y = (gssize)((guint64)((first + i) * 0x91e10da5U) * rows >> 32);
        const gssize x = (gssize)((guint64)((first + i) * 0xc13fa9a9U) * columns >> 32);
        const gssize row = (y + EC_CELL / 2) / EC_CELL;
        const gssize column = (x + EC_CELL / 2) / EC_CELL;
        sample->blocks[i].brightness = get_brightness(evidence->brightness, row, column);
        const float *now = ec_plane_at(plane, y, x);
        const float *before = NULL;
        if (evidence->previous.data != NULL) {
            const EcShift shift = ec_flow_get(evidence->flow, row, column);
            before =
                ec_plane_at(evidence->previous, CLAMP(y + lrintf(shift.y), 0, (gssize)rows - 1),
                            CLAMP(x + lrintf(shift.x), 0, (gssize)columns - 1));
        }
        sample->blocks[i].contrast =
            before != NULL
                ? (measure_contrast(now, plane.stride) + measure_contrast(before, plane.stride)) / 2
                : INFINITY;
        float *to = sample->powers.data + i;
        for (gsize v = 0; v < EC_CELL; v++) {
            for (gsize at = v * plane.stride, u = 0; u < EC_CELL; u++, at++)
                to[(v * EC_CELL + u) * sample->powers.stride] =
                    before != NULL ? (now[at] - before[at]) * (float)M_SQRT1_2 : now[at];
        }
    }
    ec_shrinkage_kernels()->measure_powers(sample->powers);
}

static void sum_halves(const Sample *sample)
{
    const gsize n = sample->powers.columns;
    g_auto(EffcodeMatrix) sums = effcode_matrix_new(4, n);
    float counts[4] = {0};
    for (int k = 1; k < EC_N_FREQUENCIES; k++) {
        const gboolean is_measured = get_ring(k) >= sample->method->lowest_ring;
        const float *powers = effcode_matrix_row(sample->powers, k);
        for (int j = get_half(k); j < (is_measured ? 4 : 2); j += 2) {
            float *restrict sum = effcode_matrix_row(sums, j);
            for (gsize i = 0; i < n; i++)
                sum[i] += powers[i];
            counts[j]++;
        }
    }
    for (gsize i = 0; i < n; i++) {
        for (int half = 0; half < 2; half++) {
            sample->blocks[i].energies[half] = effcode_matrix_row(sums, half)[i] / counts[half];
            sample->blocks[i].measures[half] =
                effcode_matrix_row(sums, half + 2)[i] / counts[half + 2];
        }
    }
}

static gboolean is_blank(const Block *block)
{
    return block->energies[0] + block->energies[1] < LEAST_VARIANCE;
}

static gboolean is_clipped(const Block *block, const float ends[2])
{
    const float room = MIN(block->brightness - ends[0], ends[1] - block->brightness);
    return room * room <
           CLEAR_OF_CLIPPING * CLEAR_OF_CLIPPING * (block->measures[0] + block->measures[1]) / 2;
}

/* Blank blocks are borders and overlays, and clipped ones have lost some of their noise. They are
 * left out, unless they are most of the picture. */
static void assign_bands(const Sample *sample, const float ends[2])
{
    const gsize n = sample->powers.columns;
    gsize n_blank = 0;
    gsize n_useful = 0;
    for (Block *block = sample->blocks; block < sample->blocks + n; block++) {
        n_blank += is_blank(block);
        n_useful += !is_blank(block) && !is_clipped(block, ends);
    }
    for (Block *block = sample->blocks; block < sample->blocks + n; block++) {
        const float band = CLAMP(block->brightness * EC_N_BRIGHTNESSES, 0, EC_N_BRIGHTNESSES - 1);
        const gboolean is_left_out =
            is_blank(block) ? 3 * n_blank < 2 * n : is_clipped(block, ends) && 8 * n_useful > n;
        block->band = is_left_out ? -1 : (int)band;
    }
}

/* Adds the quiet blocks of a band to the meter's variances. */
static void measure_band(EcNoiseMeter *meter, const Sample *sample, int band)
{
    Block *end = sample->blocks + sample->powers.columns;
    g_autofree float *energies = g_new(float, sample->powers.columns);
    for (int half = 0; half < 2; half++) {
        gsize n = 0;
        for (const Block *block = sample->blocks; block < end; block++) {
            if (block->band == band)
                energies[n++] = block->energies[1 - half];
        }
        if (n == 0)
            return;
        ec_sort_floats(energies, n);
        const float quiet = QUIET * energies[(gsize)(sample->method->low_quantile * (double)n)];
        const float loud = LOUD * energies[(gsize)(HIGH_QUANTILE * (double)n)];
        for (Block *block = sample->blocks; block < end; block++) {
            const float energy = block->energies[1 - half];
            const gboolean is_fleeting = energy <= loud && energy > FLEETING * block->contrast;
            if (block->band == band && (energy <= quiet || is_fleeting)) {
                block->is_chosen[half] = TRUE;
                meter->variances[band] += MAX(block->measures[half], LEAST_VARIANCE);
                meter->n_variances[band]++;
            }
        }
    }
}

static void measure_spectrum(EcNoiseMeter *meter, const Sample *sample, const EcNoise *noise)
{
    const gsize n = sample->powers.columns;
    for (gsize i = 0; i < n; i++) {
        const Block *block = &sample->blocks[i];
        const float expected = ec_noise_at(noise, block->brightness);
        for (int half = 0; half < 2; half++) {
            /* A band with nothing but texture in it says nothing about the noise. */
            if (!block->is_chosen[half] || block->energies[1 - half] > TEXTURE * expected)
                continue;
            for (int j = 0; j < EC_N_FREQUENCIES; j += 2) {
                const int k = j + (get_half(j) != half);
                const float power =
                    MIN(effcode_matrix_row(sample->powers, k)[i] / expected, MOST_POWER);
                meter->powers[k] += power;
                meter->squares[k] += power * power;
                meter->n_powers[k]++;
            }
        }
    }
}

/* The meter */

/* The ratio of the variance now to that of the past; 0 if they have no band in common. */
static double measure_change(const EcNoiseMeter *past, const EcNoiseMeter *now)
{
    double sum = 0;
    double count = 0;
    for (int b = 0; b < EC_N_BRIGHTNESSES; b++) {
        const double weight = MIN(past->n_variances[b], now->n_variances[b]);
        if (weight < 1)
            continue;
        sum += weight * log(now->variances[b] / now->n_variances[b] * past->n_variances[b] /
                            past->variances[b]);
        count += weight;
    }
    return count > 0 ? exp(sum / count) : 0;
}

/* The geometric mean. */
static double average_contrast(const Sample *sample)
{
    float sum = 0;
    for (gsize i = 0; i < sample->powers.columns; i++)
        sum += logf(MAX(sample->blocks[i].contrast, LEAST_VARIANCE));
    return exp(sum / (double)sample->powers.columns);
}

/* An encoder may copy most of a frame from the last, noise and all. The difference then falls, but
 * the picture gets no smoother. */
static gboolean is_stale(const EcNoiseMeter *past, const EcNoiseMeter *now, double change)
{
    return now->is_from_motion && change > 0 && change < 1 / PLAIN_CHANGE &&
           now->contrast > SMOOTHER * past->contrast && past->n_stale < MOST_STALE;
}

static void add_past(EcNoiseMeter *now, const EcNoiseMeter *past, double retention)
{
    for (int k = 0; k < EC_N_FREQUENCIES; k++) {
        now->powers[k] += retention * past->powers[k];
        now->squares[k] += retention * past->squares[k];
        now->n_powers[k] += retention * past->n_powers[k];
    }
    for (int b = 0; b < EC_N_BRIGHTNESSES; b++) {
        if (retention * past->n_variances[b] < 1e-3)
            continue;
        now->variances[b] += retention * past->variances[b];
        now->n_variances[b] += retention * past->n_variances[b];
    }
}

/* Texture only ever adds, so bands are pooled by a harmonic mean, which leans to the least. */
static void conclude_variances(const EcNoiseMeter *meter, EcNoise *noise, double kinship)
{
    for (int b = 0; b < EC_N_BRIGHTNESSES; b++) {
        double count = 0;
        double precision = 0;
        for (int other = 0; other < EC_N_BRIGHTNESSES; other++) {
            const double n = meter->n_variances[other];
            const double weight = n * pow(kinship, abs(other - b));
            count += weight;
            precision += n > 0 ? weight * n / meter->variances[other] : 0;
        }
        noise->variances[b] = (float)(count / precision);
    }
}

/* Changes of light and shape pile up in the lowest frequencies, where noise levels off. So the
 * rings below 4 may rise no faster than those from 7 to 4 do. */
static void limit_low_frequencies(double *spectrum)
{
    double rings[2 * EC_CELL - 1] = {0};
    for (int k = 0; k < EC_N_FREQUENCIES; k++)
        rings[get_ring(k)] += spectrum[k] / (get_ring(k) + 1);
    const double rise = fmax(cbrt(rings[4] / rings[7]), 1);
    for (int k = 0; k < EC_N_FREQUENCIES; k++) {
        if (get_ring(k) < 4)
            spectrum[k] *= fmin(rings[4] * pow(rise, 4 - get_ring(k)) / rings[get_ring(k)], 1);
    }
}

/* Quantised noise is rare spikes, which would stand out against its variance. So that is raised by
 * the kurtosis: fully in the high frequencies, and less in the low, where motion makes spikes too.
 */
static double conclude_power(const EcNoiseMeter *meter, int k)
{
    const double sum = meter->powers[k];
    const double count = meter->n_powers[k];
    const double prior = 2; /* blocks of white noise */
    const double mean = (sum + prior) / (count + prior);
    const double kurtosis = sum > 0 ? meter->squares[k] * count / (3 * sum * sum) : 1;
    return mean * pow(fmax(kurtosis, 1), fmin((double)get_ring(k) / EC_CELL, 1)) + LEAST_POWER;
}

static void conclude_spectrum(const EcNoiseMeter *meter, EcNoise *noise)
{
    double spectrum[EC_N_FREQUENCIES];
    for (int k = 0; k < EC_N_FREQUENCIES; k++)
        spectrum[k] = conclude_power(meter, k);
    limit_low_frequencies(spectrum);
    double mean = 0;
    for (int k = 0; k < EC_N_FREQUENCIES; k++)
        mean += spectrum[k] / EC_N_FREQUENCIES;
    for (int k = 0; k < EC_N_FREQUENCIES; k++)
        noise->spectrum[k] = (float)(spectrum[k] / mean);
    for (int b = 0; b < EC_N_BRIGHTNESSES; b++)
        noise->variances[b] *= (float)mean;
}

void ec_noise_meter_observe(EcNoiseMeter *self, EcNoise *noise, const EcNoiseEvidence *evidence,
                            double retention)
{
    const gboolean is_alone = evidence->previous.data == NULL;
    const Method *method = is_alone ? &in_one_frame : &between_frames;
    const gsize n = CLAMP(evidence->plane.rows * evidence->plane.columns / SAMPLES_PER_BLOCK, 1,
                          method->most_blocks);
    g_autofree Block *blocks = g_new0(Block, n);
    g_auto(EffcodeMatrix) powers = effcode_matrix_new(EC_N_FREQUENCIES, n);
    const Sample sample = {blocks, effcode_matrix_columns(powers, 0, n), method};
    cut_blocks(&sample, evidence, self->n_blocks);
    sum_halves(&sample);
    assign_bands(&sample, evidence->ends);

    EcNoiseMeter now = {.is_from_motion = !is_alone, .n_blocks = self->n_blocks + n};
    for (int band = 0; band < EC_N_BRIGHTNESSES; band++)
        measure_band(&now, &sample, band);
    now.contrast = average_contrast(&sample);
    const double change =
        now.is_from_motion == self->is_from_motion ? measure_change(self, &now) : 0;
    if (is_stale(self, &now, change)) {
        self->n_stale++;
        return;
    }
    if (change > 1 / PLAIN_CHANGE && change < PLAIN_CHANGE)
        add_past(&now, self, retention);
    conclude_variances(&now, noise, method->kinship);
    if (!is_alone)
        measure_spectrum(&now, &sample, noise);
    conclude_spectrum(&now, noise);
    *self = now;
}
