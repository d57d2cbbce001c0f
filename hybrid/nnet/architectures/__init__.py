"""The encoders, a module for each value of the setting `architecture`.

Each has `encoder(options)`, a module from (batch, frames, inputs) to (batch, steps, width).
A part that looks at other steps says how many in its attribute `reach`, or in an encoder that
streams, gets them from `Margins`.
"""
