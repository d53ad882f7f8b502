# The targets are described in docs/contributing.md.
KIT ?= ../shared/conformance
ORACLE ?= $(HOME)/.cache/lamina-conformance/oracle
SECONDS ?= 600
CORPUS ?= $(HOME)/.cache/lamina/fuzz

TOOLS := build/venv/bin
PYTHON := PYTHONPATH=tests $(TOOLS)/python
DENO := DENO_NO_UPDATE_CHECK=1 $(TOOLS)/deno
CONFIGURE := cmake -S . -B build -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
# For pip's builds, so that ccache has their objects already.
LIKE_BUILD := CXX="$${CXX:-c++}" CMAKE_ARGS="$(CMAKE_FLAGS)"
SANITIZED = cmake -S . -B build-$(1) -G Ninja --log-level=WARNING -DLAMINA_TESTS=ON -DLAMINA_SANITIZE=$(1) \
  -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DPython_EXECUTABLE="$$PWD/$(TOOLS)/python"
CPP_FILES = $(shell find src tests bench include python examples -regextype egrep -regex '.*[.](c|cpp|h|hpp|cu|cuh)')

.PHONY: all run test test-programs cuda emulate gpu-bundle arm lint format conformance record compare compare-folders compare-quantize environment linters
.PHONY: installable package wheel installs race-libraries replicas soak growth fuzz sanitize sanitize-threads
.NOTPARALLEL:

all:
	@$(CONFIGURE) >&2
	@cmake --build build --target lamina >&2

run:
	@scripts/install_packages.sh product
	@$(MAKE) --no-print-directory all
	@scripts/first_chat.sh

test-programs: environment
	$(CONFIGURE) -DLAMINA_TESTS=ON
	cmake --build build
	$(PYTHON) -m zoo build/test-models

test: test-programs
	LAMINA_TEST_MODELS="$$PWD/build/test-models" ctest --test-dir build --parallel $$(nproc) --output-on-failure
	$(TOOLS)/pytest --numprocesses auto --dist worksteal $(if $(filter-out 0,$(DOWNLOADS)),--downloads)

fuzz: environment
	@scripts/install_packages.sh sanitizers
	$(call SANITIZED,address)
	cmake --build build-address --target lamina_fuzz
	$(PYTHON) tests/fuzz/run.py build-address/lamina_fuzz "$(CORPUS)" $(SECONDS) $(TARGETS)

# Open MPI's own leaks are known by their whole stacks.
# Python has to load the runtime before liblamina, and does not free all that it has.
sanitize: environment
	@scripts/install_packages.sh sanitizers
	$(call SANITIZED,address)
	cmake --build build-address
	$(PYTHON) -m zoo build/test-models
	scripts/sanitize.sh build-address ctest --test-dir build-address --parallel $$(nproc) --output-on-failure
	scripts/sanitize.sh build-address $(TOOLS)/pytest --numprocesses auto --dist worksteal \
	  --ignore tests/ranks --ignore tests/libraries
	ASAN_OPTIONS=fast_unwind_on_malloc=0 scripts/sanitize.sh build-address $(TOOLS)/pytest --numprocesses auto tests/ranks
	ASAN_OPTIONS=detect_leaks=0 scripts/sanitize.sh build-address \
	  env LD_PRELOAD="$$PWD/build-address/libclang_rt.asan.so" $(TOOLS)/pytest --numprocesses auto tests/libraries

sanitize-threads: environment
	@scripts/install_packages.sh sanitizers
	$(call SANITIZED,thread)
	cmake --build build-thread
	$(PYTHON) -m zoo build/test-models
	scripts/sanitize.sh build-thread ctest --test-dir build-thread --output-on-failure -R 'base|backends|engine|capi|ranks'
	scripts/sanitize.sh build-thread $(TOOLS)/pytest --numprocesses auto $(wildcard tests/server tests/ranks)

installable:
	@scripts/install_packages.sh product mpi
	$(CONFIGURE)
	cmake --build build --target installable

package: installable
	@scripts/install_packages.sh package
	cpack --config build/CPackConfig.cmake

# MPI stays the system's own, which is the one that its mpirun belongs to.
wheel:
	@scripts/install_packages.sh product mpi wheel
	@scripts/install_python.sh build/venv packaging/requirements.txt
	rm -rf build-wheel/plain build-wheel/repaired build/dist/*.whl
	$(LIKE_BUILD) $(TOOLS)/pip wheel --no-deps --wheel-dir build-wheel/plain .
	PATH="$$PWD/$(TOOLS):$$PATH" auditwheel repair --exclude 'libmpi*' --wheel-dir build-wheel/repaired build-wheel/plain/*.whl
	$(TOOLS)/wheel unpack --dest build-wheel/repaired build-wheel/repaired/*.whl
	$(TOOLS)/python packaging/add_licences.py build-wheel/repaired/*/
	mkdir -p build/dist
	$(TOOLS)/wheel pack --dest-dir build/dist build-wheel/repaired/*/

installs: package wheel
	@scripts/install_packages.sh installs
	$(LIKE_BUILD) scripts/check_installs.sh

race-libraries: test-programs
	@scripts/install_python.sh build/venv bench/requirements.txt
	PYTHONPATH=build/python $(TOOLS)/python bench/libraries.py build/lamina

cuda: all
	cmake -S cmake/cuda -B build/cuda -G Ninja --log-level=WARNING $(CMAKE_FLAGS) -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$$PWD/build"
	cmake --build build/cuda

emulate: test-programs
	scripts/emulate_gpu.sh build/lamina_backends_test
	LAMINA_TEST_MODELS=build/test-models scripts/emulate_gpu.sh build/lamina_engine_test --gtest_filter='Property*'
	$(TOOLS)/pytest --numprocesses auto tests/gpu --every-case

gpu-bundle: test-programs cuda
	scripts/make_gpu_bundle.sh build/gpu-bundle

arm:
	@scripts/install_packages.sh product tests arm
	$(CONFIGURE) -DLAMINA_TESTS=ON
	cmake --build build --target fingerprint
	cmake -S tests/arm -B build/arm -G Ninja --log-level=WARNING $(CMAKE_FLAGS) \
	  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++
	cmake --build build/arm
	build/fingerprint >build/arm/expected
	qemu-aarch64 build/arm/fingerprint >build/arm/found
	cmp build/arm/expected build/arm/found

# Ray Serve listens on all interfaces whatever it is told, so this runs where loopback is the only one.
replicas: test-programs
	@scripts/install_packages.sh replicas
	@scripts/install_python.sh build/venv tests/server/replicas/requirements.txt
	unshare --map-root-user --net sh -c 'ip link set lo up && \
	  $(TOOLS)/pytest -rP --show-capture=stdout --disable-warnings tests/server/replicas/check_replicas.py && \
	  PYTHONPATH=tests:tests/server $(TOOLS)/python tests/server/replicas/measure.py build/lamina'

soak: environment all
	$(PYTHON) tests/server/soak.py build/lamina $(DURATION)

growth: environment all
	@scripts/install_packages.sh growth
	$(PYTHON) tests/growth/measure.py build/lamina

lint: linters
	clang-format-19 --dry-run --Werror $(CPP_FILES)
	$(TOOLS)/ruff check
	$(TOOLS)/ruff format --check
	$(TOOLS)/mypy
	$(DENO) lint
	$(DENO) fmt --check
	$(TOOLS)/python scripts/check_includes.py
	$(CONFIGURE) -DLAMINA_TESTS=ON
	$(TOOLS)/python scripts/tidy.py build

format: linters
	clang-format-19 -i $(CPP_FILES)
	$(TOOLS)/ruff check --select I --fix
	$(TOOLS)/ruff format
	$(DENO) fmt

conformance: all
	scripts/conformance.sh "$(KIT)"

record: environment all
	$(PYTHON) tests/models/record.py "$(ORACLE)" $(CASES)
	$(PYTHON) scripts/write_model_table.py build/lamina

compare: environment all
	@scripts/install_python.sh build/venv tests/real/requirements.txt
	$(PYTHON) tests/real/compare.py build/lamina $(if $(filter-out 0,$(RECORD)),--record)
	$(PYTHON) tests/real/compare_encoders.py build/lamina $(if $(filter-out 0,$(RECORD)),--record)

compare-folders: environment all
	@scripts/install_python.sh build/venv tests/real/requirements.txt
	$(PYTHON) tests/folders/compare_folders.py build/lamina $(CASES) $(if $(filter-out 0,$(RECORD)),--record)

compare-quantize: environment all
	$(PYTHON) tests/real/compare_quantize.py build/lamina "$(LLAMA)" "$(ORACLE)" $(OPTIONS)
	$(PYTHON) tests/models/compare_quantized.py build/lamina "$(ORACLE)"
	@scripts/install_python.sh build/venv tests/real/requirements.txt
	$(PYTHON) tests/folders/compare_converted.py build/lamina "$(ORACLE)"

environment:
	@scripts/install_packages.sh product mpi tests
	@scripts/install_python.sh build/venv tests/requirements.txt

linters: environment
	@scripts/install_packages.sh linters
	@scripts/install_python.sh build/venv scripts/requirements.txt
