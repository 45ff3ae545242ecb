# Each target does its own set-up, into .venv and the catkin workspace .ws.
SHELL := bash
.DELETE_ON_ERROR:
.NOTPARALLEL:
.PHONY: demo setup test lint test-python test-rostest test-python38 test-wheel system

# The Python that ROS is installed for.
PYTHON ?= /usr/bin/python3
BIN := $(CURDIR)/.venv/bin
IN_WORKSPACE := source .ws/devel/setup.bash && export PATH="$(BIN):$$PATH" ROS_HOSTNAME=127.0.0.1 &&
export PIP_DISABLE_PIP_VERSION_CHECK := 1

demo: setup
	$(IN_WORKSPACE) python -m aga_ros.ros.demo demo_out

setup: system .venv/run-time .ws/built
	"$(BIN)/aga" models fetch

# In two lanes, since most tests keep only one core busy.
test: lint
	$(MAKE) test-python38 test-wheel & lane=$$!; \
	    $(MAKE) test-python test-rostest; status=$$?; wait $$lane && exit $$status

lint: setup .venv/development
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

test-python: setup .venv/development
	scripts/install_system_packages libosmesa6
	$(IN_WORKSPACE) python -c "import aga_ros.srv" && pytest

test-rostest: setup
	$(IN_WORKSPACE) gallery=$$(mktemp -d) && trap 'rm -rf "$$gallery"' EXIT && \
	    ROS_HOME="$$gallery" rostest aga_ros replay.test gallery:="$$gallery"

test-python38: setup .venv38/run-time
	env -u PYTHONPATH .venv38/bin/python -m pytest -p no:cacheprovider \
	    --ignore tests/ros --ignore tests/accuracy --ignore tests/training

test-wheel: setup .venv/development
	scripts/check_wheel

system:
	scripts/install_system_packages

.venv/run-time: pyproject.toml setup.py | system
	$(PYTHON) -m venv --system-site-packages .venv
	"$(BIN)/pip" install --quiet --upgrade 'pip>=23'
	"$(BIN)/pip" install --quiet --editable .
	touch $@

.venv/development: .venv/run-time
	"$(BIN)/pip" install --quiet --editable '.[dev]'
	touch $@

.venv38/run-time: .venv/development
	"$(BIN)/python" scripts/create_python38.py .venv38
	env -u PYTHONPATH .venv38/bin/python -m pip install --quiet --editable '.[test]'
	touch $@

.ws/built: CMakeLists.txt package.xml scripts/aga_node $(wildcard action/* cfg/* msg/* srv/*) .venv/run-time
	mkdir -p .ws/src
	touch .ws/CATKIN_IGNORE
	ln -sfn ../.. .ws/src/aga_ros
	cd .ws && catkin_make -DPYTHON_EXECUTABLE="$(BIN)/python" > build.log 2>&1 || { cat build.log; false; }
	touch $@
