"""The command `tomocupy`, which also prints the time that the GPU took over its chunks."""

import contextlib
import sys
from typing import Any

import cupy
import tomocupy.__main__ as command


class TimedReconstruction(command.GPURec):  # type: ignore[misc]
    """Puts CUDA events before a chunk's first step and after its last, so that nothing waits."""

    def recon_all(self) -> None:
        first, last = self.cl_proc_func, self.cl_backproj_func.cl_rec
        correct, back_project = first.proc_sino, last.backprojection
        stream = self.stream2
        starts, ends = [], []

        def start_and_correct(*arguments: Any, **options: Any) -> Any:
            starts.append(stream.record(cupy.cuda.Event()))
            return correct(*arguments, **options)

        def back_project_and_end(*arguments: Any) -> None:
            back_project(*arguments)
            ends.append(stream.record(cupy.cuda.Event()))

        first.proc_sino, last.backprojection = start_and_correct, back_project_and_end
        super().recon_all()
        print(f"\ntime: compute {sum(map(cupy.cuda.get_elapsed_time, starts, ends)) / 1000}")


if __name__ == "__main__":
    command.GPURec = TimedReconstruction
    with contextlib.redirect_stdout(sys.stderr):
        command.main()
