/* AMUSE, SOBI and ICA, from the evidence to a demixing matrix. */
#pragma once

#include "audio/instant-evidence.h"
#include "core/workers.h"

typedef struct {
    EcEvidence *evidence;
    EcWorkers *workers;
    EffcodeMatrix64 whitening; /* [rank, n_mics] */
    /* [rank, rank], on the whitened microphones, with rows of unit length. It holds the start and
     * gets the result. */
    EffcodeMatrix64 demixing;
    gboolean warm;    /* the start is the last solution, not the identity */
    guint max_rounds; /* passes over the evidence */
} EcInstantJob;

void ec_instant_amuse(const EcInstantJob *job);
void ec_instant_sobi(const EcInstantJob *job);
void ec_instant_ica(const EcInstantJob *job);
