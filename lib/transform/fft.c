#include "transform/fft.h"

#include <fftw3.h>

#include "core/memory.h"

struct EcFft {
    gsize size;
    gboolean is_complex;
    fftwf_plan forward;
    fftwf_plan inverse;
    const EcFft *next;
};

gsize ec_fft_good_size(gsize least)
{
    gsize power = 1;
    while (least > 16 * power)
        power *= 2;
    gsize factor = (least + power - 1) / power;
    if (factor == 11 || factor == 13)
        factor++;
    return factor * power;
}

static EcFft *plan(gsize size, gboolean is_complex)
{
    /* Measured plans take 200 ms each, gain little, and round differently from run to run. These
     * never touch the arrays. */
    const unsigned effort = FFTW_ESTIMATE;
    const int n = (int)size;
    EcFft *self = g_new0(EcFft, 1);
    fftwf_complex *signal = g_aligned_alloc(size, sizeof(fftwf_complex), EC_ALIGNMENT);
    fftwf_complex *spectrum = g_aligned_alloc(size, sizeof(fftwf_complex), EC_ALIGNMENT);

    self->size = size;
    self->is_complex = is_complex;
    if (is_complex) {
        self->forward = fftwf_plan_dft_1d(n, signal, spectrum, FFTW_FORWARD, effort);
        self->inverse = fftwf_plan_dft_1d(n, spectrum, signal, FFTW_BACKWARD, effort);
    } else {
        self->forward = fftwf_plan_dft_r2c_1d(n, (float *)signal, spectrum, effort);
        self->inverse = fftwf_plan_dft_c2r_1d(n, spectrum, (float *)signal, effort);
    }
    g_aligned_free(signal);
    g_aligned_free(spectrum);
    return self;
}

static const EcFft *get(gsize size, gboolean is_complex)
{
    static GMutex lock;
    static const EcFft *planned;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    if (planned == NULL)
        fftwf_make_planner_thread_safe(); /* other libraries in the process may plan too */
    for (const EcFft *fft = planned; fft != NULL; fft = fft->next) {
        if (fft->size == size && fft->is_complex == is_complex)
            return fft;
    }
    EcFft *fft = plan(size, is_complex);
    fft->next = planned;
    planned = fft;
    return fft;
}

const EcFft *ec_fft_get(gsize size)
{
    return get(size, FALSE);
}

const EcFft *ec_fft_get_complex(gsize size)
{
    return get(size, TRUE);
}

void ec_fft_forward(const EcFft *self, const float *signal, float *spectrum)
{
    /* An out-of-place forward transform leaves its input alone. */
    if (self->is_complex)
        fftwf_execute_dft(self->forward, (fftwf_complex *)signal, (fftwf_complex *)spectrum);
    else
        fftwf_execute_dft_r2c(self->forward, (float *)signal, (fftwf_complex *)spectrum);
}

void ec_fft_inverse(const EcFft *self, float *spectrum, float *signal)
{
    if (self->is_complex)
        fftwf_execute_dft(self->inverse, (fftwf_complex *)spectrum, (fftwf_complex *)signal);
    else
        fftwf_execute_dft_c2r(self->inverse, (fftwf_complex *)spectrum, signal);
}
