/** What `doctor` and the reports must ask each database in its own way. */
export interface Checks {}
