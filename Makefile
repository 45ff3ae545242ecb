# Each target does its own set-up, into .venv and the catkin workspace .ws.
SHELL := bash
.DELETE_ON_ERROR:
.NOTPARALLEL:
.PHONY: demo demo-ros2 setup setup-ros2 system development test lint soak
.PHONY: test-python test-training test-ros test-ros2 test-python38 test-install test-gpu

# The Python that ROS is installed for.
PYTHON ?= /usr/bin/python3
BIN := $(CURDIR)/.venv/bin
IN_WORKSPACE := source .ws/devel/setup.bash && export PATH="$(BIN):$$PATH" ROS_HOSTNAME=127.0.0.1 &&
# DDS cannot leave a network namespace that has only loopback.
IN_WORKSPACE2 := unshare -rn bash scripts/in_ros2_workspace
ROS_PACKAGE := $(if $(filter noetic,$(ROS_DISTRO)),ros-noetic-,python3-)
export PIP_DISABLE_PIP_VERSION_CHECK := 1
# Tests whose imports are missing fail, and are not left out.
export AGA_TEST_ALL := 1
# Or each process that a test starts would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

demo: setup
	$(IN_WORKSPACE) python -m aga_ros.node.demo demo_out

demo-ros2: setup-ros2
	$(IN_WORKSPACE2) python -m aga_ros.node.demo demo_out

setup: system .venv/run-time .ws/built
	"$(BIN)/aga" models fetch

setup-ros2: .ws2/built
	.venv2/bin/aga models fetch

# In two lanes, each of which keeps about one core busy.
test: export OMP_NUM_THREADS := 1
test: export OPENBLAS_NUM_THREADS := 1
test: export LP_NUM_THREADS := 0
test: development
	$(MAKE) lint test-ros test-ros2 test-python38 test-install & lane=$$!; \
	    $(MAKE) test-python test-training; status=$$?; wait $$lane && exit $$status

development: setup .venv/development
	sh scripts/install_system_packages libosmesa6 chromium catkin-lint \
	    $(ROS_PACKAGE)cv-bridge $(ROS_PACKAGE)message-filters

lint: development
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

test-python: development
	"$(BIN)/pytest" -p no:cacheprovider --ignore tests/ros --ignore tests/ros2 --ignore tests/node \
	    --ignore tests/training/test_training.py

test-training: development
	"$(BIN)/pytest" -p no:cacheprovider tests/training/test_training.py

test-ros: development
	$(IN_WORKSPACE) pytest tests/ros tests/node

test-ros2: setup-ros2
	$(IN_WORKSPACE2) pytest -p no:cacheprovider tests/node tests/ros2

# On Noetic's Python, and the oldest OpenCV that has SIFT and MAGSAC.
test-python38: setup .venv38/run-time
	env -u PYTHONPATH .venv38/bin/python -m pytest -p no:cacheprovider tests/test_perceiver.py \
	    tests/{attributes,camera,doctor,io,replay/test_{anomalies,results}.py,service,gallery/test_archive.py}

test-install: development
	sh scripts/check_aarch64_wheels
	sh scripts/check_wheel
	bash scripts/check_robot_install

test-gpu: development
	"$(BIN)/aga" models build
	"$(BIN)/pytest" --timeout 0 -m gpu tests/networks
	"$(BIN)/aga" bench --runtime tensorrt

soak: development
	$(IN_WORKSPACE) AGA_SOAK_MINUTES=20 pytest -s --timeout 0 tests/ros/test_faults.py -k keeps_publishing

system:
	sh scripts/install_system_packages

.venv/run-time: pyproject.toml setup.py | system
	$(PYTHON) -m venv --system-site-packages .venv
	"$(BIN)/pip" install --quiet --upgrade 'pip>=23'
	"$(BIN)/pip" install --quiet --editable .
	touch $@

.venv/development: .venv/run-time
	"$(BIN)/pip" install --quiet --no-compile --editable '.[dev]'
	touch $@

.venv38/run-time: .venv/development
	"$(BIN)/python" scripts/create_python38.py .venv38
	env -u PYTHONPATH .venv38/bin/python -m pip install --quiet --no-compile --editable '.[test]' \
	    opencv-python-headless==4.5.1.48
	touch $@

.ws/built: CMakeLists.txt package.xml scripts/aga_node $(wildcard action/* cfg/* msg/* srv/*) .venv/run-time
	mkdir -p .ws/src
	touch .ws/CATKIN_IGNORE
	ln -sfn ../.. .ws/src/aga_ros
	cd .ws && catkin_make -DPYTHON_EXECUTABLE="$(BIN)/python" > build.log 2>&1 || { cat build.log; false; }
	touch $@

.venv2/run-time: pyproject.toml setup.py scripts/create_ros2_venv
	ROS_VERSION=2 sh scripts/install_system_packages iproute2 python3-dev
	sh scripts/create_ros2_venv $(PYTHON)
	touch $@

.ws2/built: CMakeLists.txt package.xml scripts/aga_node scripts/write_ros2_messages.py $(wildcard action/* cmake/* config/* examples/ros2/* launch/*.py msg/* srv/*) .venv2/run-time
	bash scripts/build_ros2_workspace
	touch $@
