# pyh2ad._abi: the plain C interface of the core, the link codec and the POSIX port, through cffi.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

set(headers
  csrc/include/h2ad/common.h csrc/include/h2ad/covariance.h csrc/include/h2ad/array.h
  csrc/include/h2ad/estimator.h csrc/include/h2ad/bound.h
  csrc/include/h2ad/tracking.h csrc/include/h2ad/following.h
  firmware_sim/frontend/include/h2ad/frontend.h
  firmware_sim/link/include/h2ad/frame.h firmware_sim/link/include/h2ad/message.h
  firmware_sim/board/include/h2ad/hardware.h firmware_sim/board/include/h2ad/board.h
  firmware_sim/board/include/h2ad/alone.h
  firmware_sim/ports/simulated/include/h2ad/simulated.h
  firmware_sim/ports/posix/faults.h firmware_sim/ports/posix/posix.h)
list(TRANSFORM headers PREPEND ${CMAKE_SOURCE_DIR}/)

add_custom_command(OUTPUT _abi.c
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/emit.py _abi.c ${headers}
  DEPENDS emit.py ${headers})
Python_add_library(_abi MODULE WITH_SOABI _abi.c)
target_compile_options(_abi PRIVATE -O1)
target_link_libraries(_abi PRIVATE h2ad_posix)
install(TARGETS _abi DESTINATION pyh2ad)
