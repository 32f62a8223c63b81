/* SIGUSR1 asks a job to save its work and stop. */
#pragma once

#include "base/error.h"

/* Keeps the signal pending until interrupt_listen, whatever handlers are installed meanwhile. */
void interrupt_hold(void);

/* From now on the signal is only noted. */
void interrupt_listen(void);

/* Whether this process got it. Other ranks may not have. */
bool interrupt_is_raised(void);

/* Fills the error of a job that stopped for it, and returns false. */
bool interrupt_obey(struct error *error);
