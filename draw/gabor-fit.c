/* Frequencies come from the spectrum's strongest lobe, and drift from the turn of that lobe's phase
 * from one frame to the next. */
#include "draw/gabor-fit.h"

#include <math.h>
#include <string.h>

/* The spectrum is sampled at u = (i - HALF) / GRID across and v = j / GRID down. */
#define GRID 32
#define HALF 16
#define N_BINS ((HALF + 1) * GRID)

typedef struct {
    float re[N_BINS];
    float im[N_BINS];
} Spectrum;

/* Entry [k][i] is exp(-2 pi sqrt(-1) k (i - HALF) / GRID). */
typedef struct {
    float re[GRID][GRID];
    float im[GRID][GRID];
} Waves;

static const Waves *get_waves(void)
{
    static Waves waves;
    static gsize is_made;
    if (g_once_init_enter(&is_made)) {
        for (int k = 0; k < GRID; k++) {
            for (int i = 0; i < GRID; i++) {
                waves.re[k][i] = (float)cos(2 * G_PI * k * (i - HALF) / GRID);
                waves.im[k][i] = (float)-sin(2 * G_PI * k * (i - HALF) / GRID);
            }
        }
        g_once_init_leave(&is_made, TRUE);
    }
    return &waves;
}

static void transform(Spectrum *restrict to, const float *values, guint height, guint width)
{
    const Waves *waves = get_waves();
    memset(to, 0, sizeof *to);
    for (guint r = 0; r < height; r++) {
        float re[GRID] = {0};
        float im[GRID] = {0};
        for (guint c = 0; c < width; c++) {
            const float value = values[(gsize)r * width + c];
            for (guint i = 0; i < GRID; i++) {
                re[i] += value * waves->re[c % GRID][i];
                im[i] += value * waves->im[c % GRID][i];
            }
        }
        for (guint j = 0; j <= HALF; j++) {
            const float cosine = waves->re[r % GRID][(j + HALF) % GRID];
            const float sine = waves->im[r % GRID][(j + HALF) % GRID];
            for (guint i = 0; i < GRID; i++) {
                to->re[j * GRID + i] += re[i] * cosine - im[i] * sine;
                to->im[j * GRID + i] += re[i] * sine + im[i] * cosine;
            }
        }
    }
}

/* Sums over the frames: |F[t]|^2, and F[t] conj(F[t - 1]). */
typedef struct {
    float power[N_BINS];
    Spectrum turn;
} Sums;

static void sum_spectra(Sums *sums, const float *values, guint frames, guint height, guint width)
{
    Spectrum spectra[2] = {0};
    for (guint t = 0; t < frames; t++) {
        Spectrum *now = &spectra[t % 2];
        const Spectrum *before = &spectra[1 - t % 2];
        transform(now, values + (gsize)t * height * width, height, width);
        for (guint b = 0; b < N_BINS; b++) {
            sums->power[b] += now->re[b] * now->re[b] + now->im[b] * now->im[b];
            sums->turn.re[b] += now->re[b] * before->re[b] + now->im[b] * before->im[b];
            sums->turn.im[b] += now->im[b] * before->re[b] - now->re[b] * before->im[b];
        }
    }
}

static float wrap(float angle, double period)
{
    const float wrapped = (float)(angle - period * floor(angle / period));
    return wrapped < (float)period ? wrapped : 0;
}

static void fit_wave(EcGaborFit *fit, const Sums *sums)
{
    int peak = 0;
    for (int b = 0; b < N_BINS; b++)
        peak = sums->power[b] > sums->power[peak] ? b : peak;
    const int peak_u = peak % GRID - HALF;
    const int peak_v = peak / GRID;

    float total = 0, lobe = 0, weights = 0, u_sum = 0, v_sum = 0, turn_re = 0, turn_im = 0;
    for (int b = 0; b < N_BINS; b++) {
        const int u = b % GRID - HALF;
        const int v = b / GRID;
        const int along = u * peak_u + v * peak_v;
        const float side = along < 0 ? -1 : 1; /* a bin stands for its mirror image too */
        const float share = v == 0 || v == HALF ? 0.5F : 1;
        total += share * sums->power[b];
        if (2 * ABS(u * peak_v - v * peak_u) > ABS(along))
            continue;
        const float weight = share * sums->power[b] * (sums->power[b] / sums->power[peak]);
        lobe += share * sums->power[b];
        weights += weight;
        u_sum += weight * side * (float)u;
        v_sum += weight * side * (float)v;
        turn_re += share * sums->turn.re[b];
        turn_im += share * side * sums->turn.im[b];
    }
    if (!(weights > 0 && isfinite(total)))
        return;
    /* Rows run down, and a wave whose phase falls moves along its own vector. */
    const float normal = atan2f(-v_sum, u_sum);
    const float turn = atan2f(turn_im, turn_re);
    fit->frequency = hypotf(u_sum, v_sum) / weights / GRID;
    fit->orientation = wrap(normal + (float)G_PI_2, G_PI);
    fit->tuning = peak == HALF ? 0 : lobe / total;
    fit->direction = wrap(turn > 0 ? normal + (float)G_PI : normal, 2 * G_PI);
    fit->speed = fabsf(turn) / (2 * (float)G_PI * fmaxf(fit->frequency, 1.0F / GRID));
    /* A sine of 1/2 is a twelfth of a cycle a frame, which is plain to see. */
    fit->selectivity = fminf(2 * fabsf(turn_im) / lobe, 1);
}

static void fit_envelope(EcGaborFit *fit, const float *values, guint frames, guint height,
                         guint width)
{
    const double dx = cosf(fit->orientation);
    const double dy = -sinf(fit->orientation);
    double total = 0, x_sum = 0, y_sum = 0, t_sum = 0, squares = 0;
    for (guint t = 0; t < frames; t++) {
        for (guint r = 0; r < height; r++) {
            for (guint c = 0; c < width; c++, values++) {
                const double energy = (double)*values * *values;
                total += energy;
                x_sum += energy * c;
                y_sum += energy * r;
                t_sum += energy * t;
                squares += energy * (c * dx + r * dy) * (c * dx + r * dy);
            }
        }
    }
    if (!(total > 0))
        return;
    const double along = (x_sum * dx + y_sum * dy) / total;
    fit->x = (float)(x_sum / total + 0.5);
    fit->y = (float)(y_sum / total + 0.5);
    fit->time = (float)(t_sum / total);
    fit->length = (float)(4 * sqrt(fmax(squares / total - along * along, 0)));
}

EcGaborFit ec_fit_gabor(const float *values, guint frames, guint height, guint width)
{
    EcGaborFit fit = {.x = (float)width / 2, .y = (float)height / 2};
    Sums sums = {0};
    sum_spectra(&sums, values, frames, height, width);
    fit_wave(&fit, &sums);
    fit_envelope(&fit, values, frames, height, width);
    return fit;
}
