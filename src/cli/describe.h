/* What raysum found and means to do, in lines for the user. */
#pragma once

#include "pipeline/run.h"

/* report_line or report_result. */
typedef void line_printer(const char *format, ...) __attribute__((format(printf, 1, 2)));

void describe_scan(line_printer *print, const struct job *job);
void describe_survey(line_printer *print, const struct job *job);
void describe_machine(line_printer *print, const struct machine *machine);

/* The centre, the angles, the volume, the machine and the plan. */
void describe_run(line_printer *print, const struct run *run);

const char *describe_precision(const struct machine *machine);

void describe_traffic(line_printer *print, const struct traffic_summary *traffic, size_t ranks);
