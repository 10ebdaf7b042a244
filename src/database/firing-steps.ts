/** The steps of a firing that each database takes in its own way. */
export interface FiringSteps {}
