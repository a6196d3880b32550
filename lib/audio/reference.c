#include "audio/reference.h"

/* A microphone is dead 50 dB under the loudest. The one in use is given 10 dB more. */
#define DEAD 1e-5
#define DEAD_IN_USE 1e-6

/* A source moves to a microphone where it is 4.5 dB stronger: compact arrays differ by less, and a
 * talker's own microphone by more. It goes back to the first once it leads there by under 2 dB. */
#define CLEAR_LEAD 2.8
#define LOST_LEAD 1.6

/* Seconds after which talkers keep their channels, whatever else changes. */
#define SETTLING_TIME 10.0

#define BALANCING_ROUNDS 32

typedef double Shares[EFFCODE_MAX_CHANNELS][EFFCODE_MAX_CHANNELS]; /* [mic][source] */

EcReference ec_reference_new(EffcodeReference rule, guint n_mics, guint n_sources)
{
    EcReference self = {.rule = rule, .n_mics = n_mics, .n_sources = n_sources};
    for (guint source = 0; source < n_sources; source++)
        self.order[source] = source;
    return self;
}

/* Gives FALSE if every microphone is dead. */
static gboolean find_usable(EcReference *self, EffcodeMatrix powers, gboolean *usable)
{
    double totals[EFFCODE_MAX_CHANNELS] = {0};
    double loudest = 0;
    for (guint mic = 0; mic < self->n_mics; mic++) {
        for (guint source = 0; source < self->n_sources; source++)
            totals[mic] += effcode_matrix_row(powers, mic)[source];
        loudest = MAX(loudest, totals[mic]);
    }
    const guint in_use = self->age > 0 ? self->first : G_MAXUINT;
    for (guint mic = self->n_mics; mic-- > 0;) {
        usable[mic] = totals[mic] > loudest * (mic == in_use ? DEAD_IN_USE : DEAD);
        if (usable[mic])
            self->first = mic;
    }
    return usable[self->first];
}

static void normalise(double *values, guint count, gsize stride)
{
    double sum = 0;
    for (guint i = 0; i < count; i++)
        sum += values[i * stride];
    for (guint i = 0; i < count && sum > 0; i++)
        values[i * stride] /= sum;
}

/* Sinkhorn's scaling to equal row sums and equal column sums. What it leaves depends neither on the
 * microphones' gains nor on the sources' loudness. */
static void balance(const EcReference *self, Shares shares)
{
    for (guint round = 0; round < BALANCING_ROUNDS; round++) {
        for (guint source = 0; source < self->n_sources; source++)
            normalise(&shares[0][source], self->n_mics, EFFCODE_MAX_CHANNELS);
        for (guint mic = 0; mic < self->n_mics; mic++)
            normalise(shares[mic], self->n_sources, 1);
    }
}

static guint choose_mic(const EcReference *self, Shares shares, guint source)
{
    guint chosen = self->mic[source];
    guint best = self->first;
    for (guint mic = 0; mic < self->n_mics; mic++) {
        if (shares[mic][source] > shares[best][source])
            best = mic;
    }
    if (shares[chosen][source] <= LOST_LEAD * shares[self->first][source])
        chosen = self->first;
    return shares[best][source] > CLEAR_LEAD * shares[chosen][source] ? best : chosen;
}

/* An insertion sort, which leaves sources at the same microphone as they were. */
static void follow_the_mics(EcReference *self)
{
    for (guint i = 1; i < self->n_sources; i++) {
        const guint source = self->order[i];
        guint place = i;
        for (; place > 0 && self->mic[self->order[place - 1]] > self->mic[source]; place--)
            self->order[place] = self->order[place - 1];
        self->order[place] = source;
    }
}

void ec_reference_update(EcReference *self, EffcodeMatrix powers, double seconds)
{
    gboolean usable[EFFCODE_MAX_CHANNELS] = {0};
    Shares shares = {0};
    if (!find_usable(self, powers, usable))
        return;

    for (guint mic = 0; mic < self->n_mics; mic++) {
        for (guint source = 0; source < self->n_sources && usable[mic]; source++)
            shares[mic][source] = effcode_matrix_row(powers, mic)[source];
    }
    balance(self, shares);
    for (guint source = 0; source < self->n_sources; source++)
        self->mic[source] =
            self->rule == EFFCODE_REFERENCE_AUTO ? choose_mic(self, shares, source) : self->first;
    if (self->age < SETTLING_TIME)
        follow_the_mics(self);
    self->age += seconds;
}

float ec_get_equal_share(const guint *mics, guint n_sources, guint source)
{
    guint n_sharing = 0;
    for (guint other = 0; other < n_sources; other++)
        n_sharing += mics[other] == mics[source];
    return 1 / (float)n_sharing;
}

gboolean ec_has_own_mics(const guint *mics, guint n_sources)
{
    guint32 taken = 0;
    for (guint source = 0; source < n_sources; source++)
        taken |= 1U << mics[source];
    return (guint)__builtin_popcount(taken) == n_sources;
}

EcReference ec_reference_by_output(const EcReference *self)
{
    EcReference renumbered = *self;
    for (guint output = 0; output < self->n_sources; output++) {
        renumbered.mic[output] = self->mic[self->order[output]];
        renumbered.order[output] = output;
    }
    return renumbered;
}

void ec_reference_save(const EcReference *self, EffcodeModel *file)
{
    ec_model_set_list(file, "reference-mics", self->mic, self->n_sources);
    ec_model_set_list(file, "order", self->order, self->n_sources);
}

gboolean ec_reference_load(EcReference *self, const EffcodeModel *file, GError **error)
{
    const guint n = self->n_sources;
    guint64 seen = 0;
    if (!effcode_model_get_list(file, "reference-mics", self->n_mics, n, n, self->mic, NULL,
                                error) ||
        !effcode_model_get_list(file, "order", n, n, n, self->order, NULL, error))
        return FALSE;
    for (guint output = 0; output < n; output++)
        seen |= G_GUINT64_CONSTANT(1) << self->order[output];
    self->age = SETTLING_TIME;
    return seen + 1 == G_GUINT64_CONSTANT(1) << n ||
           ec_model_refuse(file, error, "is damaged: \"order\" repeats a source");
}
