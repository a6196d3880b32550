/* FFTW takes milliseconds to plan a real transform and microseconds for a complex one, which also
 * runs faster. So a real signal is transformed as a complex one of half the length, and its even
 * and odd samples are untangled afterwards. */
#include "transform/fft.h"

#include <complex.h>
#include <fftw3.h>
#include <math.h>

#include "core/memory.h"
#include "kernels/rows.h"

typedef enum {
    REAL_SIGNAL,
    REAL_PLANE,
    COMPLEX,
} Kind;

struct EcFft {
    Kind kind;
    gsize rows; /* 1 for a signal */
    gsize size; /* of a row */
    fftwf_plan forward;
    fftwf_plan inverse;
    float complex *turns; /* [size / 4 + 1]: -i exp(-2 pi i k / size); of a real signal */
    const EcFft *next;
};

/* Of FFTW's estimated plans, those with other factors are often twice as slow. */
gsize ec_fft_good_size(gsize least)
{
    gsize power = 1;
    while (least > 8 * power)
        power *= 2;
    const gsize factor = (least + power - 1) / power;
    return (factor == 7 ? 8 : factor) * power;
}

static gboolean is_smooth(gsize n)
{
    for (gsize factor = 2; factor <= 5; factor++) {
        while (n % factor == 0)
            n /= factor;
    }
    return n == 1;
}

gsize ec_fft_near_size(double least, gsize step)
{
    /* The allowance keeps a product such as 0.512 * 16000 from rounding up. */
    gsize n_steps = (gsize)fmax(ceil(least / (double)step - 1e-3), 1);
    while (!is_smooth(n_steps))
        n_steps++;
    return n_steps * step;
}

gsize ec_fft_size_within(gsize most)
{
    while (most > 1 && !is_smooth(most))
        most--;
    return MAX(most, 1);
}

static float complex *new_turns(gsize size)
{
    const double complex step = cexp(-2 * G_PI * I / (double)size);
    float complex *turns = g_new(float complex, size / 4 + 1);
    double complex turn = -I;
    for (gsize k = 0; k <= size / 4; k++, turn *= step)
        turns[k] = (float complex)turn;
    return turns;
}

static EcFft *plan(gsize rows, gsize size, Kind kind)
{
    /* Measured plans take 200 ms each, gain little, and round differently from run to run. These
     * never touch the arrays. */
    const unsigned effort = FFTW_ESTIMATE;
    const int n = (int)(kind == REAL_SIGNAL ? size / 2 : size);
    fftwf_complex *signal = g_aligned_alloc(rows * size, sizeof(fftwf_complex), EC_ALIGNMENT);
    fftwf_complex *spectrum = g_aligned_alloc(rows * size, sizeof(fftwf_complex), EC_ALIGNMENT);
    EcFft *self = g_new(EcFft, 1);

    *self = (EcFft){.kind = kind,
                    .rows = rows,
                    .size = size,
                    .turns = kind == REAL_SIGNAL ? new_turns(size) : NULL};
    if (kind == REAL_PLANE) {
        self->forward = fftwf_plan_dft_r2c_2d((int)rows, n, (float *)signal, spectrum, effort);
        self->inverse = fftwf_plan_dft_c2r_2d((int)rows, n, spectrum, (float *)signal, effort);
    } else {
        self->forward = fftwf_plan_dft_2d((int)rows, n, signal, spectrum, FFTW_FORWARD, effort);
        self->inverse = fftwf_plan_dft_2d((int)rows, n, spectrum, signal, FFTW_BACKWARD, effort);
    }
    g_aligned_free(signal);
    g_aligned_free(spectrum);
    return self;
}

static const EcFft *get(gsize rows, gsize size, Kind kind)
{
    static GMutex lock;
    static const EcFft *planned;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    if (planned == NULL)
        fftwf_make_planner_thread_safe(); /* other libraries in the process may plan too */
    for (const EcFft *fft = planned; fft != NULL; fft = fft->next) {
        if (fft->rows == rows && fft->size == size && fft->kind == kind)
            return fft;
    }
    EcFft *fft = plan(rows, size, kind);
    fft->next = planned;
    planned = fft;
    return fft;
}

const EcFft *ec_fft_get(gsize size)
{
    return get(1, size, REAL_SIGNAL);
}

const EcFft *ec_fft_get_complex(gsize size)
{
    return get(1, size, COMPLEX);
}

const EcFft *ec_fft_get_plane(gsize rows, gsize columns)
{
    return get(rows, columns, COMPLEX);
}

const EcFft *ec_fft_get_real_plane(gsize rows, gsize columns)
{
    return get(rows, columns, REAL_PLANE);
}

void ec_fft_forward(const EcFft *self, const float *signal, float *spectrum)
{
    /* An out-of-place forward transform leaves its input alone. */
    if (self->kind == REAL_PLANE) {
        fftwf_execute_dft_r2c(self->forward, (float *)signal, (fftwf_complex *)spectrum);
        return;
    }
    fftwf_execute_dft(self->forward, (fftwf_complex *)signal, (fftwf_complex *)spectrum);
    if (self->turns == NULL)
        return;
    spectrum[self->size] = spectrum[0];
    spectrum[self->size + 1] = spectrum[1];
    ec_row_kernels()->untangle(spectrum, (const float *)self->turns, 1, 0.5F, self->size / 2);
}

void ec_fft_inverse(const EcFft *self, float *spectrum, float *signal)
{
    if (self->kind == REAL_PLANE) {
        fftwf_execute_dft_c2r(self->inverse, (fftwf_complex *)spectrum, signal);
        return;
    }
    if (self->turns != NULL) {
        spectrum[1] = spectrum[self->size + 1] = 0; /* a real signal has no such parts */
        ec_row_kernels()->untangle(spectrum, (const float *)self->turns, -1, 1, self->size / 2);
    }
    fftwf_execute_dft(self->inverse, (fftwf_complex *)spectrum, (fftwf_complex *)signal);
}
