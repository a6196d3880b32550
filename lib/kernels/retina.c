#include "kernels/retina.h"

#include "kernels/vec.h"

static void adapt(float *signal, float *memory, EcAdaptation adaptation, gsize n)
{
    const float floor = adaptation.noise * adaptation.noise;
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec now = vec_load_some(signal + i, n - i);
        const Vec past = vec_load_some(memory + i, n - i);
        const Vec change = now - past;
        const Vec trusted = change * (change * change / (change * change + floor));
        vec_store_some(signal + i,
                       adaptation.still_gain * now + (1 - adaptation.still_gain) * trusted, n - i);
        vec_store_some(memory + i, past + adaptation.fading * change, n - i);
    }
}

static void divide(float *signal, const float *power, float weight, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec contrast = vec_sqrt(1 + vec_load_some(power + i, n - i) * weight);
        vec_store_some(signal + i, vec_load_some(signal + i, n - i) / contrast, n - i);
    }
}

static void square(float *to, const float *from, gsize n)
{
    for (gsize i = 0; i < n; i += VEC_LANES) {
        const Vec value = vec_load_some(from + i, n - i);
        vec_store_some(to + i, value * value, n - i);
    }
}

const EcRetinaKernels EC_KERNEL_TABLE(ec_retina_kernels) = {adapt, divide, square};
