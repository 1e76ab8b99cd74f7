# Questions to tune on. A model wrote them before it had read the checker or the prompts.
# Tables: vega_datasets' local files (the Vega project, which credits each original source) and
# scikit-learn's bundled sets. `cars_export` is Vega's cars, made messy by question_sets.py.
- id: mpg-by-origin
  tables: [cars]
  ask: Do Japanese cars really get better mileage than European ones? Give me the difference with a 95% CI.
- id: car-makers
  tables: [cars]
  ask: The manufacturer is the first word of Name but it's full of typos and nicknames (chevy, vw, toyouta...). Clean that up and tell me the top 5 makers by number of models and their average mpg.
- id: messy-export
  tables: [cars_export]
  ask: This export is a mess - units in the numbers, inconsistent origin labels, probably dupes. How many real rows are there, and what's the median weight per origin once it's cleaned?
- id: mpg-regression
  tables: [cars]
  ask: regress mpg on weight and model year. how much mpg do you lose per 1000 lbs, and how good is the fit?
- id: cancer-cv
  tables: [breast_cancer]
  ask: Compare logistic regression and a random forest for predicting target with 5-fold CV. Is either one meaningfully better on AUC?
- id: two-cities
  tables: [seattle_temps, sf_temps]
  ask: Join the two on timestamp. What share of hours in 2010 was Seattle warmer than SF, and in which month is the gap biggest?
- id: jobs-and-stocks
  tables: [us_employment, stocks]
  ask: For the months where they overlap, do IBM's monthly returns correlate with the change in nonfarm payrolls?
- id: drawdown
  tables: [stocks]
  ask: Which stock had the worst max drawdown, when were the peak and the trough, and did it ever get back to the peak?
- id: monthly-rain-table
  tables: [seattle_weather]
  ask: Make me a table by year with total precipitation, number of wet days, mean high and the hottest day.
- id: anscombe-lesson
  tables: [anscombe]
  ask: I'm teaching intro stats tomorrow. Give me a short paragraph for students with the actual numbers showing how alike the four series are, and one statistic that tells them apart.
- id: barley-years
  tables: [barley]
  ask: Were yields lower in 1932 than 1931? Use a paired test. I've heard one site looks like its years were swapped, is that so?
- id: recession-returns
  tables: [us_employment]
  ask: Find the pre-recession peak and the trough in nonfarm employment and how many jobs were lost (thousands).
  returns: {peak_month: str, trough_month: str, jobs_lost: int, percent_lost: float}
- id: diabetes-returns
  tables: [diabetes]
  ask: Which single feature predicts progression (target) best, and what R2 does it get alone versus all ten together?
  returns: {feature: str, r2_alone: float, r2_all: float}
- id: weather-report
  tables: [seattle_weather]
  ask: >-
    Write a climate briefing for the city parks department. Cover (1) seasonality of rain and temperature,
    (2) whether 2015 was unusually warm against the other years, (3) the longest dry spell and the wettest week,
    (4) whether windy days are wetter, and (5) any data quality problems with the weather label. End with recommendations.
- id: wine-report
  tables: [wine]
  ask: >-
    I need the results section for a short paper: sample description, which three measurements separate the cultivars best
    (ANOVA with effect sizes), how much variance the first two principal components explain, LDA accuracy on a held-out
    split, and limitations.
- id: de-strom
  tables: [iowa_electricity]
  ask: Wie hat sich der Anteil der Erneuerbaren an der Stromerzeugung in Iowa entwickelt? Wann lag er erstmals über 25 %, und wie hoch war das mittlere jährliche Wachstum?
- id: de-iris
  tables: [iris]
  ask: Unterscheiden sich versicolor und virginica signifikant in der Kelchblattbreite? Bitte mit t-Test, Konfidenzintervall und Effektstärke.
- id: zh-airports
  tables: [airports]
  ask: 哪三个州的机场最多？各占全部机场的百分之多少？最北的机场是哪个？有没有缺失值？
- id: zh-stocks
  tables: [stocks]
  ask: 如果2005年1月各投1万美元买这五只股票，到数据结束时分别值多少钱？哪只年化收益率最高？
- id: fr-crimee
  tables: [crimea]
  ask: Pour mon cours d'histoire, quelle part des décès est due aux maladies plutôt qu'aux blessures ? Quel a été le pire mois, et de combien la mortalité par maladie a-t-elle baissé ensuite ?
- id: es-gasolina
  tables: [driving]
  ask: ¿La gente conduce menos cuando sube la gasolina? Mira los cambios de un año a otro, no solo los niveles.
- id: antibiotics
  tables: [burtin]
  ask: Values are MICs so lower is better. Which antibiotic works best for gram-positive vs gram-negative bacteria? Use geometric means.
