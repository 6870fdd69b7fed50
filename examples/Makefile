# Builds each NAME.cc into the plugin NAME.so, against an installed ronic.
CXXFLAGS ?= -O2 -Wall

all: $(patsubst %.cc,%.so,$(wildcard *.cc))

%.so: %.cc
	$(CXX) $(CXXFLAGS) -shared -fPIC $< $$(pkg-config --cflags --libs ronic) -o $@

.PHONY: all
