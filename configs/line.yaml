# A line follower with five infrared sensors, on a peanut-shaped loop of 19 mm tape.
# A step forward earns 1 and a turning step 0.3. Losing the line costs 5, and ends the episode.
world:
  kind: line
  analog: true        # true: each sensor reads about 0.1 on the floor and 0.9 on tape. false: 0 or 1.
  noise: 0.04         # Standard deviation of the noise on each sensor, before any threshold.
  misread: 0.01       # The chance that a sensor that is not analog gives the wrong bit.

learner:
  name: auto          # A learner's own settings go beside its name.
