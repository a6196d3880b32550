#include "transform/fft.h"

#include <fftw3.h>

#include "core/memory.h"

struct EcFft {
    gsize size;
    fftwf_plan forward;
    fftwf_plan inverse;
    const EcFft *next;
};

static EcFft *plan(gsize size)
{
    EcFft *self = g_new0(EcFft, 1);
    float *signal = ec_floats_new(size);
    fftwf_complex *spectrum = (fftwf_complex *)ec_floats_new(size + 2);

    /* Measured plans take 200 ms each, gain little, and round differently from run to run. */
    self->size = size;
    self->forward = fftwf_plan_dft_r2c_1d((int)size, signal, spectrum, FFTW_ESTIMATE);
    self->inverse = fftwf_plan_dft_c2r_1d((int)size, spectrum, signal, FFTW_ESTIMATE);
    g_aligned_free(signal);
    g_aligned_free(spectrum);
    return self;
}

const EcFft *ec_fft_get(gsize size)
{
    static GMutex lock;
    static const EcFft *planned;
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&lock);

    if (planned == NULL)
        fftwf_make_planner_thread_safe(); /* other libraries in the process may plan too */
    for (const EcFft *fft = planned; fft != NULL; fft = fft->next) {
        if (fft->size == size)
            return fft;
    }
    EcFft *fft = plan(size);
    fft->next = planned;
    planned = fft;
    return fft;
}

void ec_fft_forward(const EcFft *self, const float *signal, float *spectrum)
{
    /* An out-of-place real-to-complex transform leaves its input alone. */
    fftwf_execute_dft_r2c(self->forward, (float *)signal, (fftwf_complex *)spectrum);
}

void ec_fft_inverse(const EcFft *self, float *spectrum, float *signal)
{
    fftwf_execute_dft_c2r(self->inverse, (fftwf_complex *)spectrum, signal);
}
